<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="ctest" tests="4" failures="1" errors="1" skipped="1" disabled="1" time="2.500" timestamp="2027-01-02T03:04:05Z" hostname="box" parallel="2">
	<?ctestrun-run {"version":1,"nameless":"ctest","at":1798859045000000,"us":2500000,"host":"box","parallel":2}?>
	<properties><property name="parallel" value="2"/><property name="verdict" value="2 tests did not pass"/></properties>
	<testcase name="flaky" classname="flaky" time="0.007" status="run"><flakyFailure message="timed out" type="Timeout" time="2.000"><stackTrace>waiting</stackTrace></flakyFailure><properties><property name="cmake_labels" value="gpu;slow"/><property name="node" value="n1"/><property name="metric.rate" value="1.5"/></properties><system-out>ok</system-out><?ctestrun {"labels":["gpu","slow"],"runs":[{"status":"failed","kind":"Timeout","us":2000000},{"us":7000,"retry":1,"node":"n1","metrics":[{"name":"rate","value":1.5}]}]}?></testcase>
	<testcase name="broken" classname="broken" time="0.000" status="fail"><failure message="exit 1" type="failed">one</failure><rerunFailure message="exit 2" type="failed" time="0.000"><stackTrace>two</stackTrace></rerunFailure><system-out>one</system-out><?ctestrun {"runs":[{"status":"failed"},{"status":"failed","retry":1}]}?></testcase>
	<testcase name="same" classname="same" time="0.000" status="disabled"><skipped message="Disabled" type="Disabled">Disabled</skipped><?ctestrun {"runs":[{"status":"skipped","kind":"Disabled"}]}?></testcase>
	<testcase name="same" classname="same #2" time="0.000" status="notrun"><error message="the run ended before this test started" type="not-started">the run ended before this test started</error><?ctestrun {"name":"same"}?></testcase>
</testsuite>
