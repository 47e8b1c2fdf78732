package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// Waiting is a plan that waits for approval.
type Waiting struct {
	// Kind and Name are those of what is approved: a request, or the run of a spec's edit.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Run names the RunnerConfig, and Plan is its spec.
	Run  string                    `json:"run"`
	Plan v1alpha1.RunnerConfigSpec `json:"plan"`
	// Approved is set once it has been.
	Approved bool `json:"approved"`

	// uid is the run's, and version the resource version of what is approved.
	uid     types.UID
	version string
}

// RunUID tells the run from a later one of its name.
func (w *Waiting) RunUID() types.UID { return w.uid }

// ErrOtherPlan means that what was shown is no longer what waits.
var ErrOtherPlan = errors.New("another plan has taken the place of the one that was shown, so nothing is approved: look again")

// Request is what all kinds of request have in common.
type Request struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Cluster   string `json:"cluster"`
		Operation string `json:"operation,omitempty"`
	} `json:"spec"`
	Status v1alpha1.RequestStatus `json:"status"`
}

// Waiting finds the plan of a request, a run or a TalosCluster, and fails unless
// that has asked for approval.
func (c *Client) Waiting(ctx context.Context, typedKind, name string) (*Waiting, error) {
	k, err := c.findKind(ctx, typedKind)
	switch {
	case err != nil:
		return nil, err
	case k.isOurs() && k.name == v1alpha1.TalosClusterKind:
		tc, err := find[v1alpha1.TalosCluster](ctx, c, k.name, name)
		if err != nil {
			return nil, err
		} else if tc.Status.Run == "" {
			return nil, notWaiting(k.name, name, tc.Status.Conditions)
		}
		return c.waiting(ctx, v1alpha1.RunnerConfigKind, tc.Status.Run)
	case k.isOurs() && (k.name == v1alpha1.RunnerConfigKind || v1alpha1.NewRequest(k.name) != nil):
		return c.waiting(ctx, k.name, name)
	}
	return nil, fmt.Errorf("a %s needs no approval: name a request, a RunnerConfig or a TalosCluster", k.name)
}

func (c *Client) waiting(ctx context.Context, kind, name string) (*Waiting, error) {
	w := &Waiting{Kind: kind, Namespace: c.Namespace, Name: name, Run: name}
	if kind != v1alpha1.RunnerConfigKind {
		r, err := find[Request](ctx, c, kind, name)
		if err == nil {
			err = w.note(&r.ObjectMeta, r.Status.Conditions)
		}
		if err != nil {
			return nil, err
		}
		w.Run = r.Status.Run
	}
	run, err := find[v1alpha1.RunnerConfig](ctx, c, v1alpha1.RunnerConfigKind, w.Run)
	if err != nil {
		return nil, err
	}
	if w.Plan, w.uid = run.Spec, run.UID; kind != v1alpha1.RunnerConfigKind {
		return w, nil
	}
	if origin := run.Spec.Origin; v1alpha1.NewRequest(origin.Kind) != nil {
		return c.waiting(ctx, origin.Kind, origin.Name)
	}
	return w, w.note(&run.ObjectMeta, run.Status.Conditions)
}

// note takes the state of what is to be approved.
func (w *Waiting) note(object *metav1.ObjectMeta, conditions []metav1.Condition) error {
	w.Approved, w.version = object.Annotations[v1alpha1.ApprovedAnnotation] == "true", object.ResourceVersion
	if ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady); ready == nil || ready.Reason != v1alpha1.ReasonAwaitingApproval {
		return notWaiting(w.Kind, w.Name, conditions)
	}
	return nil
}

func notWaiting(kind, name string, conditions []metav1.Condition) error {
	state := "The operator has yet to look at it."
	if ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady); ready != nil {
		state = ready.Reason + ": " + ready.Message
	}
	return fmt.Errorf("the %s %s is not waiting for approval. %s", kind, name, state)
}

func find[T any](ctx context.Context, c *Client, kind, name string) (*T, error) {
	object, err := get[T](ctx, c, resource(kind), c.Namespace, name)
	if apierrors.IsNotFound(err) {
		return nil, c.missing(kind, name)
	}
	return object, err
}

// Approve approves a plan in the user's name, unless another has taken its place.
func (c *Client) Approve(ctx context.Context, shown *Waiting) error {
	user, err := c.user(ctx)
	if err != nil {
		return err
	}
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		now, err := c.waiting(ctx, shown.Kind, shown.Name)
		if err != nil {
			return err
		} else if now.uid != shown.uid {
			return ErrOtherPlan
		}
		patch, _ := json.Marshal(&metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ // It holds only strings.
			ResourceVersion: now.version, Annotations: map[string]string{v1alpha1.ApprovedAnnotation: "true", v1alpha1.ApprovedByAnnotation: user},
		}})
		if _, err := c.objects.Resource(resource(now.Kind)).Namespace(c.Namespace).Patch(ctx, now.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return fmt.Errorf("approve the %s %s: %w", now.Kind, now.Name, serverError{err})
		}
		return nil
	})
	shown.Approved = err == nil
	return err
}

// user returns the name that the server knows the user by.
func (c *Client) user(ctx context.Context) (string, error) {
	review := &unstructured.Unstructured{}
	review.SetGroupVersionKind(authenticationv1.SchemeGroupVersion.WithKind("SelfSubjectReview"))
	review, err := c.objects.Resource(authenticationv1.SchemeGroupVersion.WithResource("selfsubjectreviews")).Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("ask the server who you are: %w", serverError{err})
	}
	name, _, err := unstructured.NestedString(review.Object, "status", "userInfo", "username")
	return name, err
}
