// Package users acts for the users of an operator: it keeps their objects in view, and reads each
// version of their kinds.
package users

import (
	"context"
	"slices"
	"strings"

	"github.com/settle-harness/settle/harness/cluster/catalog"
	"github.com/settle-harness/settle/harness/internal/client"
	"github.com/settle-harness/settle/harness/internal/content"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
)

// Planted holds the users' objects that must survive.
type Planted map[trace.Ref]plant

type plant struct {
	client.Handle

	// paths are the fields that the user wrote.
	paths map[trace.Path]bool
}

// Add notes an object that has been written.
func (p Planted) Add(handle client.Handle, object profile.Object, secrets *record.Secrets) error {
	text, err := object.MarshalJSON()
	paths := map[trace.Path]bool{}
	for _, f := range content.Fields(handle.Ref, text, secrets) {
		paths[trace.Path(strings.Replace(string(f.Path), "stringData", "data", 1))] = true
	}
	p[handle.Ref] = plant{Handle: handle, paths: paths}
	return err
}

// Stored returns the user's fields as a write left them, or nil if it was not to a planted object.
func (p Planted) Stored(written client.Written, secrets *record.Secrets) []trace.Field {
	planted, isPlanted := p[written.Ref]
	if !isPlanted || written.Stored == nil || written.Resource != planted.Resource {
		return nil
	}
	text, _ := written.Stored.MarshalJSON() // It is what the API server sent.
	return planted.fields(text, secrets)
}

// fields returns those of the user's fields that an object has.
func (p plant) fields(object []byte, secrets *record.Secrets) []trace.Field {
	return slices.DeleteFunc(content.Fields(p.Ref, object, secrets), func(f trace.Field) bool { return !p.paths[f.Path] })
}

// Read reads the objects as their CRDs now serve them, which no watch shows.
func (p Planted) Read(ctx context.Context, c *client.Client, kinds *catalog.Catalog, secrets *record.Secrets) (reads []*trace.Read, err error) {
	for ref, planted := range p {
		text, err := c.JSON(ctx, planted.Handle)
		if current, _ := kinds.Kind(ref.Group, ref.Kind); text == nil && err == nil && current != planted.Resource {
			// The version that it was planted in may be served no more. In another, only its presence can be checked.
			if other, _ := c.JSON(ctx, client.Handle{Ref: ref, Resource: current}); other != nil {
				continue
			}
		}
		read := &trace.Read{Object: ref, Missing: text == nil && err == nil}
		if read.Error, err = client.Refusal(err); err != nil {
			return nil, err
		}
		read.Fields = planted.fields(text, secrets)
		reads = append(reads, read)
	}
	return reads, nil
}
