package users

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/internal/proxy"
	"github.com/settle-harness/settle/harness/internal/watch"
	"github.com/settle-harness/settle/harness/profile"
)

var failedWebhook = regexp.MustCompile(`failed calling webhook "([^"]+)"`)

// DeadWebhooks lets a user's write past the webhooks that the operator has registered for operands
// that nothing here serves.
type DeadWebhooks struct {
	Client  *client.Client
	Watcher *watch.Watcher
	Gate    *proxy.Gate
	// Own holds the operator's own webhook configurations, which are never passed.
	Own []profile.Object
	// Unchecked is told of each webhook that was passed.
	Unchecked func(what string)
}

// Pass makes a write. Each dead webhook in its way is set to fail open and then put back, while the
// operator is kept from undoing that.
func (d DeadWebhooks) Pass(ctx context.Context, write func() error) (err error) {
	if err = write(); err == nil || !failedWebhook.MatchString(err.Error()) {
		return err
	}
	defer d.Gate.Close()()
	opened := map[string]bool{}
	waitErr := poll.Patiently(ctx, func() string {
		err = write()
		match := failedWebhook.FindStringSubmatch(fmt.Sprint(err))
		if match == nil {
			return ""
		}
		if name := match[1]; !opened[name] {
			opened[name] = d.setFailurePolicy(ctx, name, admissionv1.Fail, admissionv1.Ignore)
			if !opened[name] {
				return ""
			}
			d.Unchecked("the operand's webhook " + name + ": nothing serves it here, so users' objects were written past it")
		}
		return "the API server has not seen the webhook change"
	})
	for name := range opened {
		d.setFailurePolicy(ctx, name, admissionv1.Ignore, admissionv1.Fail)
	}
	return errors.Join(err, waitErr)
}

// setFailurePolicy changes the webhooks of that name that are addressed to a Service, and reports
// whether there was one.
func (d DeadWebhooks) setFailurePolicy(ctx context.Context, webhook string, from, to admissionv1.FailurePolicyType) (found bool) {
	for _, o := range d.Watcher.Objects() {
		if !o.Ref.IsWebhookConfiguration() || slices.ContainsFunc(d.Own, func(own profile.Object) bool { return own.GetName() == o.Ref.Name }) {
			continue
		}
		text, _ := d.Client.JSON(ctx, client.Seen(o))
		for i, w := range gjson.GetBytes(text, "webhooks").Array() {
			if w.Get("name").Str == webhook && w.Get("failurePolicy").Str == string(from) && w.Get("clientConfig.service").Exists() {
				patch := fmt.Appendf(nil, `[{"op":"replace","path":"/webhooks/%d/failurePolicy","value":%q}]`, i, to)
				_, err := d.Client.Raw(client.Seen(o)).Patch(ctx, o.Ref.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
				found = found || err == nil
			}
		}
	}
	return found
}
