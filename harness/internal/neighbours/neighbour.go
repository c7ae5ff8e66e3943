// Package neighbours stands in for the add-ons that operators count on: cert-manager, and OpenShift's
// service CA. Each writes under a field manager of its own, and so is a peer in the trace.
//
// A neighbour is a set of pure rules, which say what one object needs next. A [Runner] makes the writes.
package neighbours

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/settle-harness/settle/harness/trace"
)

// Neighbour is one add-on.
type Neighbour struct {
	manager string
	rules   []rule
}

// rule is one of a neighbour's controllers.
type rule struct {
	// applies tells the objects that it reconciles.
	applies func(o object) bool
	// next returns the write that such an object needs, or nil. It is asked again whenever that
	// object changes, or one that it looked up.
	next func(o object, get lookup) (*write, error)
}

// lookup finds a Secret, or an object to which a rule applies. The result need not exist.
type lookup func(trace.Ref) object

// object is the latest known version of an object.
type object struct {
	gjson.Result

	ref trace.Ref
}

func (o object) annotation(key string) string {
	return o.Get("metadata.annotations." + gjson.Escape(key)).Str
}

func secretRef(namespace, name string) trace.Ref {
	return trace.Ref{Kind: "Secret", Namespace: namespace, Name: name}
}

// write is a JSON patch, or a creation.
type write struct {
	target      trace.Ref
	creates     bool
	subresource []string
	body        []byte
}

// operation is part of a JSON patch.
type operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value"`
}

func set[T any](path string, value T) operation {
	text, _ := json.Marshal(value) //nolint:errchkjson // The values are plain data.
	return operation{Op: "add", Path: path, Value: text}
}

// patch returns a write that succeeds only on this version of the object, or nil without operations.
func (o object) patch(operations ...operation) *write {
	if len(operations) == 0 {
		return nil
	}
	operations = append(operations, set("/metadata/resourceVersion", o.Get("metadata.resourceVersion").Str))
	body, _ := json.Marshal(operations) //nolint:errchkjson // The values are JSON already.
	return &write{target: o.ref, body: body}
}

// decode reads one field of an object, if it is there.
func decode[T any](o object, path string) (value T, err error) {
	if field := o.Get(path); field.Exists() {
		err = json.Unmarshal([]byte(field.Raw), &value)
	}
	return value, err
}
