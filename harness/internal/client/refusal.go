package client

import (
	"errors"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const strictDecoding = "strict decoding error: "

// brief takes the whole object out of the API server's complaint about an unknown field.
func brief(err error) error {
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok {
		if at := strings.LastIndex(refusal.ErrStatus.Message, strictDecoding); at >= 0 {
			refusal.ErrStatus.Message = refusal.ErrStatus.Message[at+len(strictDecoding):]
		}
	}
	return err
}

// Invalid reports whether a write was refused for its content: by the schema, or by an admission webhook.
func Invalid(err error) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return false
	}
	status := refusal.ErrStatus
	// Server-side apply answers a field that the schema lacks, or one of the wrong type, with 500.
	mistyped := strings.Contains(status.Message, "failed to create typed patch object")
	denied := status.Code < http.StatusInternalServerError && strings.Contains(status.Message, "denied the request")
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || mistyped || denied
}

// Refusal separates an answer of the API server, which is evidence, from a failure to reach it.
func Refusal(err error) (message string, failure error) {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status.Error(), nil
	}
	return "", err
}
