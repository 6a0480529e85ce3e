<?xml version="1.0" encoding="UTF-8"?>
<!-- fastdds.xml for the process that subscribes to the camera: it takes its inputs over UDP. In shared memory a frame
     waits in its sender's segment, and a driver with no profile overwrites that before it is read. Over UDP it waits
     in our socket's buffer. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>frames</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="hierlight" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>frames</transport_id>
      </userTransports>
      <useBuiltinTransports>true</useBuiltinTransports>
    </rtps>
  </participant>
  <data_reader profile_name="inputs" is_default_profile="true">
    <unicastLocatorList>
      <locator><udpv4/></locator>
    </unicastLocatorList>
  </data_reader>
  <!-- ROS asks for a port of its own for this topic, which a list of locators would rule out. -->
  <data_reader profile_name="ros_discovery_info"/>
</profiles>
