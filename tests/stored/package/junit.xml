<?xml version='1.0' encoding='utf-8'?>
<testsuites tests="2" failures="0" errors="0" name="passline">
  <testsuite name="PALLETS revision A" tests="2" failures="0" errors="0" skipped="0" time="0">
    <properties>
      <property name="verdict" value="PASS" />
      <property name="trial" value="false" />
      <property name="report" value="1B37-C985-FF8B" />
    </properties>
    <testcase classname="PALLETS.C1" name="C1: recall of pallet at least 90% [whole set]" time="0">
      <system-out>The recall of pallet came to 98.3% (118 of 120 objects found), which meets the minimum of 90%; even allowing for chance it is no lower than 94.1%.</system-out>
    </testcase>
    <testcase classname="PALLETS.C2" name="C2: precision of pallet at least 90% [whole set]" time="0">
      <system-out>The precision of pallet came to 100% (118 of 118 detections were real), which meets the minimum of 90%; even allowing for chance it is no lower than 96.9%.</system-out>
    </testcase>
  </testsuite>
</testsuites>
