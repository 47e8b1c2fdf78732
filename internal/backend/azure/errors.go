package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/vmkit"
)

var kinds = map[string]error{
	"SkuNotAvailable":                       backend.ErrNoCapacity,
	"AllocationFailed":                      backend.ErrNoCapacity,
	"ZonalAllocationFailed":                 backend.ErrNoCapacity,
	"OverconstrainedAllocationRequest":      backend.ErrNoCapacity,
	"OverconstrainedZonalAllocationRequest": backend.ErrNoCapacity,
	"SubnetIsFull":                          backend.ErrNoCapacity,
	"QuotaExceeded":                         backend.ErrQuota,
	"ImageNotFound":                         backend.ErrNoImage,
	"GalleryImageNotFound":                  backend.ErrNoImage,
	"RequestDisallowedByPolicy":             backend.ErrInvalid,
	"ResourceGroupNotFound":                 backend.ErrInvalid,
	"SubscriptionNotFound":                  backend.ErrInvalid,
	"MissingSubscriptionRegistration":       backend.ErrInvalid,
	"ConflictingUserInput":                  backend.ErrInvalid,
}

var kindsByStatus = map[int]error{
	http.StatusBadRequest: backend.ErrInvalid, http.StatusUnauthorized: backend.ErrCredentials, http.StatusForbidden: backend.ErrCredentials,
}

// translate returns nothing of the SDK's error but scrubbed text, since that error holds the request.
func (b *Backend) translate(err error, secrets ...string) error {
	if err == nil {
		return nil
	}
	for _, plain := range []error{context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, plain) {
			return plain
		}
	}
	if signIn, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok && signIn.RawResponse != nil {
		return b.translateSignIn(signIn.RawResponse)
	}
	refused, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return errors.New(vmkit.Scrub(err.Error(), append(secrets, b.clientSecret)...))
	}
	response := refused.RawResponse
	if response.StatusCode == http.StatusTooManyRequests {
		return throttled(response)
	}
	var body struct {
		Error struct{ Target, Message string }
	}
	decode(response, &body)
	if response.Request != nil {
		secrets = append(secrets, strings.TrimPrefix(response.Request.Header.Get("Authorization"), "Bearer "))
	}
	return b.refusal(cmp.Or(refused.ErrorCode, response.Status), body.Error.Target, body.Error.Message, kindsByStatus[response.StatusCode], secrets...)
}

// refusal is the error for one of Azure's codes. It wraps otherwise, if set, when the code says nothing.
func (b *Backend) refusal(code, target, message string, otherwise error, secrets ...string) error {
	kind := cmp.Or(kinds[code], otherwise)
	switch {
	// The same code refuses much else, and only the message tells.
	case code == "OperationNotAllowed" && strings.Contains(strings.ToLower(message), "quota"):
		kind = backend.ErrQuota
	case code == "NotFound" && (target == "imageReference" || strings.Contains(strings.ToLower(message), "image")):
		kind = backend.ErrNoImage
	}
	text := vmkit.Scrub(fmt.Sprintf("%s: %s", cmp.Or(code, "Failed"), message), append(secrets, b.clientSecret)...)
	if kind == nil {
		return errors.New(text)
	}
	return fmt.Errorf("%w: %s", kind, text)
}

func (b *Backend) translateSignIn(response *http.Response) error {
	if response.StatusCode == http.StatusTooManyRequests {
		return throttled(response)
	}
	var body struct {
		Description string `json:"error_description"`
	}
	decode(response, &body)
	text := vmkit.Scrub(cmp.Or(body.Description, response.Status), b.clientSecret)
	if kindsByStatus[response.StatusCode] == nil {
		return errors.New("sign in: " + text)
	}
	return fmt.Errorf("%w: %s", backend.ErrCredentials, text)
}

// decode leaves body empty if the answer is not Azure's.
func decode[T any](response *http.Response, body *T) {
	if text, err := runtime.Payload(response); err == nil {
		_ = json.Unmarshal(text, body)
	}
}

func throttled(response *http.Response) error {
	seconds, err := strconv.Atoi(response.Header.Get("Retry-After"))
	if err != nil {
		seconds = 15
	}
	return &backend.RateLimitError{Wait: time.Duration(min(max(seconds, 1), 3600)) * time.Second}
}

func hasStatus(err error, status int) bool {
	refused, ok := errors.AsType[*azcore.ResponseError](err)
	return ok && refused.StatusCode == status
}

func hasCode(err error, codes ...string) bool {
	refused, ok := errors.AsType[*azcore.ResponseError](err)
	return ok && slices.Contains(codes, refused.ErrorCode)
}
