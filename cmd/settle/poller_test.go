package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

const pollerCommand = "test-poller"

var _ = testOperator(pollerCommand, poll)

// The poller's secret has characters that each output format escapes in its own way.
const (
	pollerSecret = `hunter2-<&>"-correct-horse`
	hostileText  = "<script>alert(1)</script> [link](x) \x1b[31m ]]> `tick`"
)

// poll is an operator with no metrics and no watches, which speaks protobuf and reads the kubeconfig
// in its home folder. It gives the ConfigMap "job" a copy.
func poll(args []string) {
	flags := flag.NewFlagSet(pollerCommand, flag.ExitOnError)
	once := flags.String("once", "", "make the copy only if this file does not exist, and create it")
	suffix := flags.String("suffix", "copy", "the end of the copy's name")
	indiscreet := flags.Bool("indiscreet", false, "keep changing a Secret, and spread its value")
	crash := flags.Bool("crash", false, "end when there is a job")
	name := flags.String("name", "job", "the ConfigMap to look for")
	adopt := flags.String("adopt", "", "make the job the only owner of this ConfigMap, and say so in the job")
	_ = flags.Parse(args)
	config, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	if err != nil {
		log.Fatal(err)
	}
	config.QPS, config.ContentType = -1, "application/vnd.kubernetes.protobuf"
	core, ctx := kubernetes.NewForConfigOrDie(config).CoreV1(), context.Background()
	maps, secrets := core.ConfigMaps("default"), core.Secrets("default")

	for pass := 0; ; pass++ {
		time.Sleep(50 * time.Millisecond)
		job, err := maps.Get(ctx, *name, metav1.GetOptions{})
		if err != nil {
			continue
		}
		if *crash {
			log.Fatal("the poller gives up")
		}
		meta := metav1.ObjectMeta{
			Name: "job-" + *suffix, OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: job.Name, UID: job.UID}},
		}
		if *adopt != "" && job.Data["adopted"] == "" {
			stray, err := maps.Get(ctx, *adopt, metav1.GetOptions{})
			if err == nil {
				stray.OwnerReferences = meta.OwnerReferences
				_, err = maps.Update(ctx, stray, metav1.UpdateOptions{})
			}
			if err == nil {
				_, _ = maps.Patch(ctx, job.Name, types.MergePatchType, []byte(`{"data":{"adopted":"yes"}}`), metav1.PatchOptions{})
			}
		}
		if *indiscreet {
			log.Println("connecting with", pollerSecret, hostileText)
			copied := &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"dsn": fmt.Sprint(pollerSecret, pass), "note": fmt.Sprint(hostileText, pass)}}
			secret := &corev1.Secret{ObjectMeta: meta, StringData: map[string]string{"password": pollerSecret, "pass": fmt.Sprint(pass)}}
			_, _ = maps.Create(ctx, copied, metav1.CreateOptions{})
			_, _ = maps.Update(ctx, copied, metav1.UpdateOptions{})
			_, _ = secrets.Create(ctx, secret, metav1.CreateOptions{})
			_, _ = secrets.Update(ctx, secret, metav1.UpdateOptions{})
			meta.Name, meta.Labels = "refused", map[string]string{"in-the-error": pollerSecret}
			_, _ = maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: meta}, metav1.CreateOptions{})
			continue
		}
		if _, err := maps.Get(ctx, meta.Name, metav1.GetOptions{}); err == nil {
			continue
		}
		if _, err := os.Stat(*once); err != nil {
			_, _ = maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: meta}, metav1.CreateOptions{})
			_ = os.WriteFile(*once, nil, 0o600)
		}
	}
}

// usePoller writes a profile for the poller, with one argument and further lines under operator.
func (w *workspace) usePoller(argument, operator string) {
	w.write("job.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: job}, data: {a: b}}")
	w.write("settle.yaml", fmt.Sprintf(`apiVersion: settle/v1
kind: Profile
bounds: {quietFor: 2s}
components:
  job: {manifest: job.yaml}
operator:
  command: ["${SETTLE}", %s, %q]
%s`, pollerCommand, argument, operator))
}

// expectNoWrite gives the poller's component a `ready`. Without one, an install that causes no write is inconclusive.
func (w *workspace) expectNoWrite() {
	w.write("settle.yaml", strings.Replace(w.read("settle.yaml"), "manifest: job.yaml", `manifest: job.yaml, ready: "true"`, 1))
}
