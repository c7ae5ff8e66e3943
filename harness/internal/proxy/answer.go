package proxy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// answer is what settle needs to know of the API server's reply to a write.
type answer struct {
	name, generateName, uid string
	version                 uint64
	terminating             bool
	// emptyList means that a collection was deleted which held nothing.
	emptyList bool
	// status is set if the reply is one.
	status metav1.Status
}

var protobufPrefix = []byte("k8s\x00")

func parseAnswer(body []byte) answer {
	if encoded, isProtobuf := bytes.CutPrefix(body, protobufPrefix); isProtobuf {
		return parseProtobuf(encoded)
	}
	if gjson.GetBytes(body, "kind").Str == "Status" {
		var status metav1.Status
		_ = json.Unmarshal(body, &status) // What cannot be read stays empty.
		return statusAnswer(status)
	}
	metadata := gjson.GetBytes(body, "metadata")
	if items := gjson.GetBytes(body, "items"); items.Exists() && !metadata.Get("uid").Exists() {
		return answer{emptyList: len(items.Array()) == 0}
	}
	return answer{
		name: strings.Clone(metadata.Get("name").Str), generateName: metadata.Get("generateName").Str, uid: strings.Clone(metadata.Get("uid").Str),
		version: metadata.Get("resourceVersion").Uint(), terminating: metadata.Get("deletionTimestamp").Exists(),
	}
}

func statusAnswer(status metav1.Status) answer {
	details := cmp.Or(status.Details, &metav1.StatusDetails{})
	return answer{name: details.Name, uid: string(details.UID), status: status}
}

// parseProtobuf relies on metadata being the first field of every object. What it cannot read
// gives an empty answer, which counts as a change.
func parseProtobuf(encoded []byte) answer {
	var envelope runtime.Unknown
	_ = envelope.Unmarshal(encoded)
	if envelope.Kind == "Status" {
		var status metav1.Status
		_ = status.Unmarshal(envelope.Raw)
		return statusAnswer(status)
	}
	if strings.HasSuffix(envelope.Kind, "List") {
		var list metav1.PartialObjectMetadataList
		err := list.Unmarshal(envelope.Raw)
		return answer{emptyList: err == nil && len(list.Items) == 0}
	}
	var object metav1.PartialObjectMetadata
	_ = object.Unmarshal(envelope.Raw)
	version, _ := strconv.ParseUint(object.ResourceVersion, 10, 64)
	return answer{name: object.Name, generateName: object.GenerateName, uid: string(object.UID), version: version, terminating: object.DeletionTimestamp != nil}
}

// asksDryRun reports whether the options in the body of a delete do. Go clients send them there.
func asksDryRun(body []byte) bool {
	encoded, isProtobuf := bytes.CutPrefix(body, protobufPrefix)
	if !isProtobuf {
		return len(gjson.GetBytes(body, "dryRun").Array()) > 0
	}
	var envelope runtime.Unknown
	var options metav1.DeleteOptions
	_ = envelope.Unmarshal(encoded) // The API server refuses what cannot be read.
	_ = options.Unmarshal(envelope.Raw)
	return len(options.DryRun) > 0
}
