package operator

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/settle-harness/settle/harness/profile"
)

var _ = Describe("The operator's manifests", func() {
	parse := func(text string) profile.Object {
		object := &unstructured.Unstructured{}
		Expect(yaml.Unmarshal([]byte(text), object)).To(Succeed())
		return object
	}
	fit := func(f Fitting) gjson.Result {
		fitted, err := f.Fit(parse(`{kind: Deployment, spec: {replicas: 3, template: {spec: {
			initContainers: [{name: migrate, image: "other:latest"}],
			containers: [{
				name: manager, image: "mine:latest", imagePullPolicy: Always, readinessProbe: {initialDelaySeconds: 5, periodSeconds: 20},
				env: [{name: A, value: a}, {name: KUBERNETES_SERVICE_HOST, value: elsewhere}],
				volumeMounts: [{name: own-token, mountPath: ` + accountMount + `/}]}]}}}}`))
		Expect(err).NotTo(HaveOccurred())
		text, err := fitted.MarshalJSON()
		Expect(err).NotTo(HaveOccurred())
		Expect(gjson.GetBytes(text, "spec.replicas").Raw).To(Equal("0"))
		return gjson.GetBytes(text, "spec.template")
	}

	It("point every container at the proxy, in place of what they name themselves", func() {
		pod := fit(Fitting{Entrance: &Entrance{Host: "gateway", Port: "1"}, Trusted: []byte("PEM")})
		Expect(pod.Get("spec.containers.0.env.#.value").Raw).To(Equal(`["gateway","1","1","a"]`))
		Expect(pod.Get("spec.initContainers.0.env.#.value").Raw).To(Equal(`["gateway","1","1"]`))
		Expect(pod.Get("spec.containers.0.volumeMounts.#.name").Raw).To(Equal(`["` + accountVolume + `"]`))
		Expect(pod.Get("metadata.annotations").Raw).To(ContainSubstring("PEM"))
	})

	It("keep their way to the API server without one, and pull no image that is loaded", func() {
		pod := fit(Fitting{Loaded: []string{"mine:latest"}})
		Expect(pod.Get("spec.containers.0.env.#.value").Raw).To(Equal(`["a","elsewhere"]`))
		Expect(pod.Get("spec.containers.0.imagePullPolicy").Str).To(Equal("IfNotPresent"))
		Expect(pod.Get("spec.initContainers.0.imagePullPolicy").Exists()).To(BeFalse())
	})

	It("ask for readiness every second, and tolerate as long a failure", func() {
		Expect(fit(Fitting{}).Get("spec.containers.0.readinessProbe").Raw).To(MatchJSON(`{"periodSeconds": 1, "failureThreshold": 60}`))
	})

	It("name the Services to wait for", func() {
		Expect(webhookServices([]profile.Object{
			parse(`{kind: Service, metadata: {name: hooks, namespace: ns}}`),
			parse(`{kind: CustomResourceDefinition, spec: {conversion: {webhook: {clientConfig: {service: {name: hooks, namespace: ns, port: 9}}}}}}`),
			parse(`{kind: ValidatingWebhookConfiguration, webhooks: [
				{clientConfig: {service: {name: hooks, namespace: ns}}}, {clientConfig: {service: {name: hooks, namespace: ns}}},
				{clientConfig: {service: {name: theirs, namespace: ns}}}]}`),
		})).To(Equal([]webhookService{{"ns", "hooks", "9"}, {"ns", "hooks", "443"}}))
	})
})
