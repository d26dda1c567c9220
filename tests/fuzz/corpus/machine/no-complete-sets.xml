<?xml version="1.0" encoding="UTF-8"?>
<topology version="2.0">
<object type="Machine" os_index="0" cpuset="0x1" allowed_cpuset="0x1" nodeset="0x1" allowed_nodeset="0x1">
<object type="NUMANode" os_index="0" cpuset="0x1" nodeset="0x1"/>
<object type="L2Cache" cpuset="0x1" nodeset="0x1" cache_size="262144" depth="2" cache_linesize="64" cache_associativity="8" cache_type="0">
<object type="L1Cache" cpuset="0x1" nodeset="0x1" cache_size="32768" depth="1" cache_linesize="64" cache_associativity="8" cache_type="1">
<object type="Core" os_index="0" cpuset="0x1" nodeset="0x1">
<object type="PU" os_index="0" cpuset="0x1" nodeset="0x1"/>
</object></object></object></object>
</topology>
