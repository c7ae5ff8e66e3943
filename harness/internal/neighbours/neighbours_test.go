package neighbours

import (
	"crypto/x509"
	"encoding/base64"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/settle-harness/settle/harness/trace"
)

var ownCA = []byte("settle's own")

func encoded(bundle []byte) string { return base64.StdEncoding.EncodeToString(bundle) }

func managed(kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: cert-manager.io/v1, kind: %s, metadata: {name: %s, namespace: ns, generation: 1}, spec: {%s}}", kind, name, spec)
}

// hooks has a webhook behind a Service, and one that settle has pointed at the operator.
func hooks(annotation string) string {
	return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hooks, annotations: {%s}},
  webhooks: [{clientConfig: {service: {name: web}}}, {clientConfig: {url: "https://operator.invalid", caBundle: %s}}]}`, annotation, encoded(ownCA))
}

func (c *fakeCluster) bundles() []string {
	webhooks := c.get("ValidatingWebhookConfiguration/hooks").Get("webhooks")
	return []string{webhooks.Get("0.clientConfig.caBundle").Str, webhooks.Get("1.clientConfig.caBundle").Str}
}

func (c *fakeCluster) secret(name string) *tlsSecret { return readSecret(c.get("Secret/" + name)) }

func (c *fakeCluster) readiness(key string) string {
	condition := c.get(key).Get(`status.conditions.#(type=="Ready")`)
	return condition.Get("status").Str + " " + condition.Get("reason").Str
}

func verify(secret *tlsSecret, root []byte, host string) error {
	GinkgoHelper()
	Expect(secret.pair()).NotTo(BeNil())
	options := x509.VerifyOptions{DNSName: host, Roots: x509.NewCertPool()}
	options.Roots.AppendCertsFromPEM(root)
	_, err := secret.pair().certificate.Verify(options)
	return err
}

var _ = Describe("cert-manager", func() {
	const quick = "privateKey: {algorithm: ECDSA}, "
	var c *fakeCluster
	selfSigned, web := managed("Issuer", "self", "selfSigned: {}"), managed("Certificate", "web", quick+"secretName: tls, dnsNames: [a.svc], issuerRef: {name: self}")
	BeforeEach(func() { c = newCluster(CertManager(ownCA)) })

	It("issues along a chain of issuers that arrives backwards, and injects its root", func() {
		c.apply(hooks("cert-manager.io/inject-ca-from: ns/web"), managed("Issuer", "ca", "ca: {secretName: root}"),
			managed("Certificate", "web", "secretName: tls, dnsNames: [a.svc], issuerRef: {name: ca}, secretTemplate: {labels: {app: web}}"),
			managed("Certificate", "root", quick+"secretName: root, isCA: true, commonName: root, issuerRef: {name: self, kind: ClusterIssuer}"))
		Expect(c.readiness("Issuer/ca")).To(Equal("False ErrGetKeyPair"))
		Expect(c.readiness("Certificate/web")).To(Equal("False DoesNotExist"))
		Expect(c.get("Secret/tls").Exists()).To(BeFalse())

		c.apply(managed("ClusterIssuer", "self", "selfSigned: {}"))
		root := c.secret("root").Data["tls.crt"]
		Expect(c.readiness("Issuer/ca")).To(Equal("True KeyPairVerified"))
		Expect(c.readiness("Certificate/web")).To(Equal("True Ready"))
		Expect(verify(c.secret("tls"), root, "a.svc")).To(Succeed())
		Expect(c.secret("tls").Labels).To(HaveKeyWithValue("app", "web"))
		Expect(c.bundles()).To(HaveExactElements(encoded(root), encoded(ownCA)))
		c.writtenBy(trace.CertManager)
	})

	It("issues anew only if the spec changes or the Secret goes, and leaves the Secret behind", func() {
		c.apply(selfSigned, web)
		first := c.secret("tls").Data
		c.apply(web)
		Expect(c.secret("tls").Data).To(Equal(first))
		c.apply(managed("Certificate", "web", "privateKey: {algorithm: Ed25519}, secretName: tls, dnsNames: [b.svc], issuerRef: {name: self}"))
		Expect(verify(c.secret("tls"), c.secret("tls").Data[caKey], "b.svc")).To(Succeed())
		c.remove("Secret/tls")
		c.remove("Certificate/web")
		Expect(c.secret("tls").pair()).NotTo(BeNil())
	})

	DescribeTable("says why it does not issue",
		func(spec, readiness string) {
			c.apply(selfSigned, web)
			c.apply(managed("Certificate", "other", spec))
			Expect(c.readiness("Certificate/other")).To(Equal(readiness))
		},
		Entry("a Secret that is taken", "secretName: tls, issuerRef: {name: self}", "False IncorrectCertificate"),
		Entry("no Secret", "issuerRef: {name: self}", "False BadConfig"),
		Entry("a wrong type", "secretName: b, issuerRef: {name: self}, dnsNames: 3", "False BadConfig"),
		Entry("but does for another project's issuer", quick+"secretName: b, issuerRef: {name: x, group: example.com}", "True Ready"),
	)

	It("is busy while it has work, does none while paused, and outlasts a refusal", func() {
		resume := c.runner.Pause()
		c.apply(selfSigned, web)
		Expect(c.get("Secret/tls").Exists()).To(BeFalse())
		c.mu.Lock() // No request is answered.
		resume()
		Consistently(c.runner.Busy).Should(BeTrue())
		c.refusing = true
		c.mu.Unlock()
		c.apply()
		Expect(c.get("Secret/tls").Exists()).To(BeFalse())
		c.refuse(false)
		Eventually(c.readiness, "1m").WithArguments("Certificate/web").Should(Equal("True Ready"))
	})
})

var _ = Describe("OpenShift's service CA", func() {
	const (
		asks    = `service.beta.openshift.io/inject-cabundle: "true"`
		trust   = "{apiVersion: v1, kind: ConfigMap, metadata: {name: trust, namespace: ns, annotations: {" + asks + "}}}"
		service = `{apiVersion: v1, kind: Service, spec: {clusterIP: None},
  metadata: {name: web, namespace: ns, uid: u1, annotations: {service.beta.openshift.io/serving-cert-secret-name: tls}}}`
	)

	It("makes a serving certificate that its bundle verifies", func() {
		c := newCluster(ServiceCA(ownCA))
		c.apply(service, trust, hooks(asks))
		bundle := []byte(c.get("ConfigMap/trust").Get(`data.service-ca\.crt`).Str)
		Expect(verify(c.secret("tls"), bundle, "web.ns.svc")).To(Succeed())
		Expect(verify(c.secret("tls"), bundle, "web-0.web.ns.svc.cluster.local")).To(Succeed())
		Expect(verify(c.secret("tls"), bundle, "other.ns.svc")).NotTo(Succeed())
		Expect(c.secret("tls").OwnerReferences).To(ConsistOf(HaveField("UID", BeEquivalentTo("u1"))))
		Expect(c.get("Service/web").annotation(beta + "serving-cert-signed-by")).NotTo(BeEmpty())
		Expect(c.bundles()).To(HaveExactElements(encoded(bundle), encoded(ownCA)))
		c.writtenBy(trace.ServiceCAManager)
	})

	It("leaves somebody else's Secret alone", func() {
		c := newCluster(ServiceCA(ownCA))
		c.apply("{apiVersion: v1, kind: Secret, metadata: {name: tls, namespace: ns}}", service)
		Expect(c.secret("tls").Data).To(BeEmpty())
	})

	It("only fills in webhooks unless the profile asks for it", func() {
		c := newCluster(WebhookCA(ownCA))
		c.apply(service, trust, hooks(asks))
		Expect(c.bundles()).To(HaveEach(encoded(ownCA)))
		Expect(c.managers).To(ConsistOf(trace.ControllerManager))
	})
})
