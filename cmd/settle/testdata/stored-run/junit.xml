<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="settle" time="9.391" tests="1" failures="1">
	<testsuite name="Test" tests="1" failures="1" errors="0" id="0" time="5.091" timestamp="2027-01-02T08:26:05Z">
		<testcase name="Test" classname="Test" time="5.091">
			<failure message="leak  MutatingWebhookConfiguration/mutating.model-controller.opendatahub.io: is still there, although what it was made for is gone, since &#34;I uninstall kserve&#34;" type="leak"><![CDATA[FAIL  leak  MutatingWebhookConfiguration/mutating.model-controller.opendatahub.io
      is still there, although what it was made for is gone, since "I uninstall kserve"
      fix: set an owner reference of matching scope, or delete the object on uninstall
      rerun: settle run base/findings/leak-mutatingwebhookconfiguration-mutating-model-controller-opend.feature --fault=ownerless-webhook]]></failure>
			<system-out><![CDATA[When I install kserve (3.9s)
When I uninstall kserve (failed)
When I install modelmesh (not run)
When I uninstall modelmesh (not run)]]></system-out>
		</testcase>
	</testsuite>
</testsuites>
