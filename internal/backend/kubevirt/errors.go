package kubevirt

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/vmkit"
)

// exceededQuota is all that tells a ResourceQuota's refusal from any other.
const exceededQuota = "exceeded quota"

var errOtherSource = fmt.Errorf("%w: the source is not kubevirt", backend.ErrInvalid)

// translate keeps only scrubbed text, since a webhook's refusal can quote the object.
func translate(err error, secrets ...string) error {
	if err == nil {
		return nil
	}
	for _, plain := range []error{context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, plain) {
			return plain
		}
	}
	text := vmkit.Scrub(err.Error(), secrets...)
	var kind error
	switch {
	case meta.IsNoMatchError(err):
		return fmt.Errorf("%w: the management cluster has no KubeVirt; install it and CDI (%s)", backend.ErrInvalid, text)
	case apierrors.IsTooManyRequests(err):
		seconds, _ := apierrors.SuggestsClientDelay(err)
		return &backend.RateLimitError{Wait: time.Duration(max(seconds, 1)) * time.Second}
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), exceededQuota):
		kind = backend.ErrQuota
	case apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err):
		kind = backend.ErrCredentials
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err):
		kind = backend.ErrInvalid
	default:
		return errors.New(text)
	}
	return fmt.Errorf("%w: %s", kind, text)
}

// isRefusal reports whether a translated error means that the call had no effect.
func isRefusal(err error) bool {
	_, throttled := errors.AsType[*backend.RateLimitError](err)
	return throttled || errors.Is(err, backend.ErrInvalid) || errors.Is(err, backend.ErrQuota) ||
		errors.Is(err, backend.ErrCredentials) || errors.Is(err, backend.ErrNameTaken)
}
