package record_test

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/internal/content"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

const benchDeployment = `{"metadata":{"name":"mq","labels":{"app.kubernetes.io/name":"mq","app.kubernetes.io/part-of":"rabbitmq"}},
"spec":{"replicas":3,"template":{"spec":{"serviceAccountName":"mq-server","containers":[{"name":"mq","image":"docker.io/library/rabbitmq:4.1",
"args":["--leader-elect","--metrics-bind-address=:8443"],"env":[{"name":"PASSWORD","valueFrom":{"secretKeyRef":{"name":"mq","key":"password"}}}],
"resources":{"limits":{"cpu":"2","memory":"2Gi"}}}]}}},"status":{"conditions":[{"type":"Available","status":"True",
"reason":"MinimumReplicasAvailable","message":"Deployment has minimum availability.","lastTransitionTime":"2026-01-02T08:13:04Z"}]}}`

const benchLine = `{"level":"info","ts":"2026-01-02T08:13:04Z","msg":"updated resource mq-server of Type *v1.StatefulSet","controller":"rabbitmqcluster",` +
	`"controllerGroup":"rabbitmq.com","namespace":"default","name":"mq","reconcileID":"0f8fad5b-d9cb-469f-a165-70867728950e"}`

func withValues(count int) *record.Secrets {
	secrets := record.NewSecrets()
	for range count {
		secrets.Learn(rand.Text())
	}
	return secrets
}

// BenchmarkAppend measures what one event costs to scrub, encode and compress.
func BenchmarkAppend(b *testing.B) {
	object := trace.Ref{Group: "apps", Kind: "Deployment", Namespace: "default", Name: "mq"}
	fields := content.Fields(object, []byte(benchDeployment), record.NewSecrets())
	for name, e := range map[string]trace.Event{
		"log":     {Log: &trace.Log{Source: "operator", Text: benchLine}},
		"create":  {Change: &trace.Change{Op: trace.Created, Object: object, Fields: fields}},
		"update":  {Change: &trace.Change{Op: trace.Updated, Object: object, Fields: fields[len(fields)-2:]}},
		"request": {Request: &trace.Request{Verb: "patch", Object: object, Code: 200, Outcome: trace.NoOp}},
	} {
		for _, count := range []int{10, 1000} {
			b.Run(fmt.Sprint(name, "/values=", count), func(b *testing.B) {
				file, err := record.Create(filepath.Join(b.TempDir(), "trace"), withValues(count))
				if err != nil {
					b.Fatal(err)
				}
				for b.Loop() {
					file.Append(&e)
				}
				err = file.Close()
				if err != nil {
					b.Fatal(err)
				}
			})
		}
	}
}

// BenchmarkContent measures what one version of an object costs to flatten and mask.
func BenchmarkContent(b *testing.B) {
	secrets, object := withValues(10), gjson.Parse(benchDeployment)
	for b.Loop() {
		content.Of(trace.Ref{Kind: "Deployment", Name: "mq"}, object, secrets)
	}
}
