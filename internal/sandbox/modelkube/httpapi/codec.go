package httpapi

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// maxBody is the API server's limit on a request.
const maxBody = 3 << 20

// negotiate picks protobuf if the client puts it first and the kind has such a form.
func negotiate(r *http.Request, typed bool) runtime.SerializerInfo {
	mediaType := runtime.ContentTypeJSON
	if typed && strings.HasPrefix(r.Header.Get("Accept"), runtime.ContentTypeProtobuf) {
		mediaType = runtime.ContentTypeProtobuf
	}
	format, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), mediaType) // client-go has both
	return format
}

func write(w http.ResponseWriter, format runtime.SerializerInfo, code int, object runtime.Object) {
	w.Header().Set("Content-Type", format.MediaType)
	w.WriteHeader(code)
	_ = format.Serializer.Encode(object, w) // the client sees a cut-off answer
}

func writeJSON(w http.ResponseWriter, value any) error {
	text, err := json.Marshal(value)
	if err == nil {
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		_, _ = w.Write(text) // the client has gone
	}
	return err
}

func statusOf(err error) *metav1.Status {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		refusal = apierrors.NewInternalError(err)
	}
	status := refusal.Status()
	status.TypeMeta = typeMeta("Status")
	return &status
}

func writeError(w http.ResponseWriter, r *http.Request, err error) {
	status := statusOf(err)
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
	}
	write(w, negotiate(r, true), int(status.Code), status)
}

func readBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	if len(body) > maxBody {
		return nil, apierrors.NewRequestEntityTooLargeError("limit is " + strconv.Itoa(maxBody))
	}
	return body, err
}

// decode reads the request's body into object. An empty body leaves it as it is.
func decode(r *http.Request, object runtime.Object) error {
	body, err := readBody(r)
	if err != nil || len(body) == 0 {
		return err
	}
	decoded, kind, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, object)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	if decoded != object {
		return apierrors.NewBadRequest(kind.String() + " cannot be handled at " + r.URL.Path)
	}
	return nil
}
