<?xml version="1.0" encoding="UTF-8"?>
<!-- Adds a shared-memory segment that holds two 4K frames; the default's 512 kB holds no frame at all.
     It names no network transport, so ROS_AUTOMATIC_DISCOVERY_RANGE keeps its meaning. -->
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
</profiles>
