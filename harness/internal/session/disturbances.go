package session

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/apimachinery/pkg/types"

	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/disturb"
	"github.com/settle-harness/settle/harness/internal/proxy"
	"github.com/settle-harness/settle/harness/trace"
)

// prepareDisturbances makes what disturbs the operator.
func (s *Session) prepareDisturbances(context.Context) error {
	s.Injector = &disturb.Injector{Record: s.Recording.Append, Touch: s.touch, Elects: s.elects}
	s.onClose(s.Injector.Disarm)
	return nil
}

func (s *Session) elects(r *proxy.Request) bool {
	object, _ := s.Watcher.Latest(r.Resource, r.Object)
	return object.LeaderLock
}

// touch stores the object of a request again with nothing changed but its managedFields. An annotation would
// do too, but operators copy those to their children.
func (s *Session) touch(ctx context.Context, r *proxy.Request) error {
	resource, served := s.Watcher.Catalog.Served(r.Resource)
	if !served {
		return nil
	}
	entry := fmt.Sprintf(`{"manager":%q,"operation":"Update","apiVersion":%q,"fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{"f:touch-%d":{}}}}}`,
		trace.PeerManager, resource.GroupVersion(), r.Sequence)
	patch := `[{"op":"add","path":"/metadata/managedFields/-","value":` + entry + `}]`
	_, err := s.Peer.Raw(client.Handle{Ref: r.Object, Resource: resource}).Patch(ctx, r.Object.Name, types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
	return err
}
