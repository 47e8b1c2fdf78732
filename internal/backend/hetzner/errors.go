package hetzner

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/vmkit"
)

// longestWait earns ten requests. Hetzner's own reset time is when all 3600 are back.
const longestWait = 10 * time.Second

var kinds = map[hcloud.ErrorCode]error{
	hcloud.ErrorCodeUnauthorized:          backend.ErrCredentials,
	hcloud.ErrorCodeForbidden:             backend.ErrCredentials,
	"token_readonly":                      backend.ErrCredentials,
	hcloud.ErrorCodeResourceLimitExceeded: backend.ErrQuota,
	hcloud.ErrorCodeResourceUnavailable:   backend.ErrNoCapacity,
	hcloud.ErrorCodePlacementError:        backend.ErrNoCapacity,
	hcloud.ErrorCodeIPNotAvailable:        backend.ErrNoCapacity,
	hcloud.ErrorCodeNoSubnetAvailable:     backend.ErrNoCapacity,
	hcloud.ErrorCodeUniquenessError:       backend.ErrNameTaken,
	hcloud.ErrorCodeInvalidInput:          backend.ErrInvalid,
	hcloud.ErrorCodeInvalidServerType:     backend.ErrInvalid,
}

// translate returns nothing of the SDK's error but its scrubbed text, since that error holds the request.
func (b *Backend) translate(err error, secrets ...string) error {
	if err == nil {
		return nil
	}
	for _, plain := range []error{context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, plain) {
			return plain
		}
	}
	refusal, _ := errors.AsType[hcloud.Error](err)
	text := vmkit.Scrub(err.Error()+reasons(refusal), append(secrets, b.token)...)
	if response := refusal.Response(); response != nil && (response.StatusCode == http.StatusTooManyRequests || refusal.Code == hcloud.ErrorCodeRateLimitExceeded) {
		return &backend.RateLimitError{Wait: min(max(time.Until(response.Meta.Ratelimit.Reset), time.Second), longestWait)}
	}
	if errors.Is(err, hcloud.ErrStatusCode) && strings.HasSuffix(text, " 429") { // from something in front of the API
		return &backend.RateLimitError{Wait: longestWait}
	}
	if kind := kinds[refusal.Code]; kind != nil {
		return fmt.Errorf("%w: %s", kind, text)
	}
	return errors.New(text)
}

// translateCreate also knows that what a create does not find is something that it names.
func (b *Backend) translateCreate(err error, userData string) error {
	refusal, _ := errors.AsType[hcloud.Error](err)
	details, _ := refusal.Details.(hcloud.ErrorDetailsInvalidInput)
	missing := refusal.Code == hcloud.ErrorCodeNotFound
	_, incomplete := errors.AsType[hcloud.ArgumentError](err)
	switch {
	case missing && strings.Contains(refusal.Message, "image"),
		slices.ContainsFunc(details.Fields, func(f hcloud.ErrorDetailsInvalidInputField) bool { return f.Name == "image" }):
		return fmt.Errorf("%w with the ID in the account's images: %s", backend.ErrNoImage, vmkit.Scrub(err.Error()+reasons(refusal), userData, b.token))
	case missing || incomplete:
		return fmt.Errorf("%w: %w", backend.ErrInvalid, b.translate(err, userData))
	}
	return b.translate(err, userData)
}

func reasons(refusal hcloud.Error) string {
	details, _ := refusal.Details.(hcloud.ErrorDetailsInvalidInput)
	var all []string
	for _, field := range details.Fields {
		all = append(all, field.Messages...)
	}
	if len(all) == 0 {
		return ""
	}
	return ": " + strings.Join(all, "; ")
}

// isRefusal reports whether a create was turned down for what it asked, and not for who asked or when.
func isRefusal(err error) bool {
	return slices.ContainsFunc([]error{backend.ErrNameTaken, backend.ErrQuota, backend.ErrNoCapacity, backend.ErrInvalid, backend.ErrNoImage},
		func(kind error) bool { return errors.Is(err, kind) })
}
