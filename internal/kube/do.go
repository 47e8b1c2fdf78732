package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/manifest"
)

// cordonAnnotation marks a cordon as Lemnos's. It is set in the same write as
// the cordon, so no crash can part the two.
const cordonAnnotation = "lemnos.dev/cordoned"

// Do makes one call. Its errors are those of package call.
func (c *Client) Do(ctx context.Context, request call.Kubernetes) error {
	var err error
	switch request := request.(type) {
	case call.Cordon:
		err = c.use(ctx, func(ctx context.Context, s *server) error { return s.cordon(ctx, request) })
	case call.Uncordon:
		err = c.use(ctx, func(ctx context.Context, s *server) error {
			return s.patchNode(ctx, request.Node, `{"metadata":{"annotations":{%q:null}},"spec":{"unschedulable":null}}`, cordonAnnotation)
		})
	case call.DeleteNode:
		err = c.use(ctx, func(ctx context.Context, s *server) error {
			return s.CoreV1().Nodes().Delete(ctx, request.Node, metav1.DeleteOptions{})
		})
	case call.DeleteToken:
		err = c.use(ctx, func(ctx context.Context, s *server) error {
			return s.CoreV1().Secrets(namespace).Delete(ctx, tokenPrefix+request.ID, metav1.DeleteOptions{})
		})
	case call.AskForVersion:
		err = c.use(ctx, func(ctx context.Context, s *server) error { return s.askFor(ctx, request.Version) })
	case call.Evict:
		return c.evictAll(ctx, request.Pods)
	case call.SyncManifests:
		return c.syncAll(ctx, request.Manifests)
	default:
		return fmt.Errorf("%w: %s is not a Kubernetes call", call.ErrRejected, request.Name())
	}

	switch {
	case err == nil || apierrors.IsNotFound(err):
		return nil
	case apierrors.IsForbidden(err) || apierrors.IsInvalid(err):
		return fmt.Errorf("%w: %w", call.ErrRejected, err)
	}
	return fmt.Errorf("%w: %w", call.ErrNotNow, err)
}

// SetProviderID gives a Node the ID that it lacks.
func (c *Client) SetProviderID(ctx context.Context, node, id string) error {
	return c.use(ctx, func(ctx context.Context, s *server) error {
		return s.patchNode(ctx, node, `{"spec":{"providerID":%q}}`, id)
	})
}

func (s *server) cordon(ctx context.Context, request call.Cordon) error {
	node, err := s.CoreV1().Nodes().Get(ctx, request.Node, metav1.GetOptions{})
	if err != nil || node.Spec.Unschedulable && node.Annotations[cordonAnnotation] == "" {
		return err
	}
	// The version keeps a cordon that somebody makes just now from becoming ours.
	return s.patchNode(ctx, request.Node, `{"metadata":{"resourceVersion":%q,"annotations":{%q:%q}},"spec":{"unschedulable":true}}`,
		node.ResourceVersion, cordonAnnotation, request.For)
}

func (s *server) patchNode(ctx context.Context, name, format string, args ...any) error {
	_, err := s.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, fmt.Appendf(nil, format, args...), metav1.PatchOptions{})
	return err
}

// evictAll goes on past a refusal, so that one guarded pod holds up no other.
func (c *Client) evictAll(ctx context.Context, pods []facts.Pod) error {
	var refusal error
	for _, pod := range pods {
		eviction := &policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: metav1.NewPreconditionDeleteOptions(pod.UID),
		}
		var answer error
		err := c.use(ctx, func(ctx context.Context, s *server) error {
			// The client would otherwise sit out each Retry-After by itself.
			answer = s.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
				SubResource("eviction").Body(eviction).MaxRetries(0).Do(ctx).Error()
			// A pod under two budgets gets a 500, which is no fault of the server.
			if _, answered := errors.AsType[*apierrors.StatusError](answer); answered && !apierrors.IsUnauthorized(answer) {
				return nil
			}
			return answer
		})
		switch {
		case err != nil:
			return fmt.Errorf("%w: %w", call.ErrNotNow, err)
		case answer != nil && !apierrors.IsNotFound(answer) && !apierrors.IsConflict(answer):
			refusal = cmp.Or(refusal, fmt.Errorf("%w: pod %s: %w", call.ErrNotNow, pod, answer))
		}
	}
	return refusal
}

func (c *Client) syncAll(ctx context.Context, manifests []manifest.Manifest) error {
	for _, m := range manifests {
		object := m.Want.DeepCopy()
		object.SetUID(m.Live.GetUID())
		err := c.use(ctx, func(ctx context.Context, s *server) error {
			api, err := s.resourceOf(ctx, object)
			if err == nil {
				_, err = api.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: manifest.Manager, Force: true})
			}
			return err
		})
		// The API server's message can quote the object, so only its reason is kept.
		switch {
		case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err):
			return fmt.Errorf("%w: %s: %s; `kubectl apply --server-side` of it tells more", call.ErrRejected, m.Key(), apierrors.ReasonForError(err))
		case err != nil:
			return fmt.Errorf("%w: %s: %s", call.ErrNotNow, m.Key(), cmp.Or(apierrors.ReasonForError(err), "no answer"))
		}
	}
	return nil
}
