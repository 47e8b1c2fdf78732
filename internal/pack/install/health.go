package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"lemnos.dev/lemnos/internal/pack"
)

// check returns the first object, up to those of a stage, that has not become healthy.
// What has been so once is not asked again, since a Job may then be cleared away.
func (in *Installation) check(ctx context.Context, upTo Stage) error {
	for _, m := range in.members {
		// One that binds only for its first pod may never get one.
		if m.stage > upTo || m.healthy || m.Kind == "PersistentVolumeClaim" {
			continue
		}
		live, err := in.Cluster.Get(ctx, m.Ref)
		if err != nil {
			return fmt.Errorf("read the %s: %w", m.Ref, err)
		}
		if live == nil && m.Passing {
			continue
		} else if live == nil {
			m.applied = false
			return fmt.Errorf("the %s has been deleted, and is applied again", m.Ref)
		}
		switch result, err := status.Compute(live); {
		case err != nil:
			return fmt.Errorf("judge the %s: %w", m.Ref, err)
		case result.Status == status.FailedStatus:
			return fail("the %s has failed: %s", m.Ref, result.Message)
		// For kstatus it is enough that one has started.
		case m.GroupKind() == jobKind && !hasCondition(live, "Complete"):
			return fmt.Errorf("the %s has yet to complete", m.Ref)
		case result.Status != status.CurrentStatus:
			// One that is on its way out is made anew once it has gone.
			return fmt.Errorf("the %s is not ready: %s", m.Ref, result.Message)
		}
		m.healthy = true
	}
	return nil
}

func hasCondition(object *unstructured.Unstructured, kind string) bool {
	parsed, err := status.GetObjectWithConditions(object.Object)
	return err == nil && slices.ContainsFunc(parsed.Status.Conditions, func(c status.BasicCondition) bool { return c.Type == kind && c.Status == "True" })
}

// explain says why a write was not taken, and whether waiting can help.
func explain(ref pack.Ref, err error) error {
	message := err.Error()
	// The API server's message can quote the object.
	if reason := apierrors.ReasonForError(err); ref.GroupKind() == secretKind && reason != "" {
		message = string(reason)
	}
	// An apply that does not fit its schema is answered as the server's own fault.
	misshapen := strings.Contains(err.Error(), "failed to create typed patch object")
	if misshapen && ref.GroupKind() == secretKind {
		message = "it does not fit its schema"
	}
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err) || misshapen {
		return fail("the %s is refused: %s", ref, message)
	}
	return fmt.Errorf("the %s is not accepted: %s", ref, message)
}
