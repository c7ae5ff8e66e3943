<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="settle: the operator in settle.yaml (manager)" time="12.000" tests="6" errors="1" failures="4">
	<testsuite name="Install order" tests="4" failures="2" errors="1" id="0" time="6.000" timestamp="2026-03-04T05:06:07Z">
		<properties>
			<property name="subject" value="the operator in settle.yaml (manager)"></property>
		</properties>
		<testcase name="registry" classname="Install order" time="1.000">
			<system-out><![CDATA[When I install registry (300ms)

KNOWN leak  ConfigMap/odh/left-over
      outlived its component, since "I install registry"
      accepted: known upstream]]></system-out>
		</testcase>
		<testcase name="kserve then modelmesh" classname="Install order" time="2.000">
			<failure message="fight  CustomResourceDefinition/servingruntimes.serving.kserve.io: changed 7 times in 5.8s and keeps returning to earlier content, since &#34;I install modelmesh&#34;" type="fight"><![CDATA[FAIL  fight  CustomResourceDefinition/servingruntimes.serving.kserve.io
      changed 7 times in 5.8s and keeps returning to earlier content, since "I install modelmesh"
        labels[app.kubernetes.io/part-of]                   kserve  <-> model-mesh
        annotations[controller-gen.kubebuilder.io/version]  v0.16.2 <-> v0.12.0
        spec.versions[v1alpha1].schema                      41 fields differ
      both sides write as platform.opendatahub.io; busy controllers: kserve, modelmeshserving
      fix: give each field one owner
      rerun: settle run settle-out/findings/fight.feature --config 'my profile.yaml'
      if it is intended, add to the profile's accept list:
        - {class: fight, object: "CustomResourceDefinition/servingruntimes.serving.kserve.io", field: "spec.versions[v1alpha1].schema", reason: TODO}
        - {class: fight, object: "CustomResourceDefinition/servingruntimes.serving.kserve.io", field: "metadata.annotations[controller-gen.kubebuilder.io/version]", reason: TODO}
        - {class: fight, object: "CustomResourceDefinition/servingruntimes.serving.kserve.io", field: "metadata.labels[app.kubernetes.io/part-of]", reason: TODO}]]></failure>
			<system-out><![CDATA[When I install kserve (300ms)
When I install modelmesh (failed)
Then I apply (not run)]]></system-out>
		</testcase>
		<testcase name="modelmesh" classname="Install order" time="1.000">
			<error message="changes of secrets may have been missed" type="inconclusive"><![CDATA[changes of secrets may have been missed]]></error>
			<system-out><![CDATA[When I install modelmesh (300ms)]]></system-out>
		</testcase>
		<testcase name="modelmesh then registry" classname="Install order" time="2.000">
			<failure message="spec.replicas is 2, not 1" type="failed-step"><![CDATA[spec.replicas is 2, not 1]]></failure>
			<system-out><![CDATA[When I install modelmesh (300ms)
When I install registry (600ms)]]></system-out>
		</testcase>
	</testsuite>
	<testsuite name="settle" tests="2" failures="2" errors="0" id="1" time="0.000" timestamp="2026-03-04T05:06:07Z">
		<properties>
			<property name="subject" value="the operator in settle.yaml (manager)"></property>
		</properties>
		<testcase name="order-dependence ConfigMap/odh/settings" classname="settle" time="0.000">
			<failure message="order-dependence  ConfigMap/odh/settings: ends differently on two routes" type="order-dependence"><![CDATA[FAIL  order-dependence  ConfigMap/odh/settings
      ends differently on two routes
        data.mode  raw vs mesh
      route 1: I install kserve; I install registry
      route 2: I install registry; I install kserve
      | first line
      | second line
      if it is intended, add to the profile's accept list:
        - {class: order-dependence, object: "ConfigMap/odh/settings", field: "data.mode", reason: TODO}]]></failure>
		</testcase>
		<testcase name="changes stay near the baseline&#39;s" classname="settle" time="0.000">
			<failure message="CRD changes rose from 2 to 9 at &#34;I install registry&#34; in &#34;modelmesh then registry&#34;" type="rise"><![CDATA[CRD changes rose from 2 to 9 at "I install registry" in "modelmesh then registry"]]></failure>
		</testcase>
	</testsuite>
</testsuites>
