package kube

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"lemnos.dev/lemnos/internal/engine/facts"
)

// tokenPrefix and its ID name the Secret of a bootstrap token.
const tokenPrefix = "bootstrap-token-"

// credentials reads what a scope asks about the cluster's identity and tokens.
func (s *server) credentials(ctx context.Context, scope facts.KubernetesScope, k *facts.Kubernetes) (err error) {
	k.Tokens = nil
	for _, id := range scope.Tokens {
		if _, err := s.CoreV1().Secrets(namespace).Get(ctx, tokenPrefix+id, metav1.GetOptions{}); err == nil {
			k.Tokens = append(k.Tokens, id)
		} else if !apierrors.IsNotFound(err) {
			return err
		}
	}
	if scope.Origin {
		if err := s.origin(ctx, k); err != nil {
			return err
		}
	}
	if scope.Clients != "" {
		k.Clients, err = s.clients(ctx, scope.Clients)
	}
	return err
}

func (s *server) origin(ctx context.Context, k *facts.Kubernetes) error {
	system, err := s.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{})
	if err != nil {
		return err
	}
	k.UID = string(system.UID)

	if root, err := s.CoreV1().ConfigMaps(namespace).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{}); err == nil {
		k.RootCA = root.Data["ca.crt"]
	} else if !apierrors.IsNotFound(err) {
		return err
	}
	k.Time, err = s.now(ctx)
	return err
}

// now reads the clock that stamps new objects.
func (s *server) now(ctx context.Context) (time.Time, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.CoreV1().RESTClient().Get().AbsPath("/version").URL().String(), nil)
	if err != nil {
		return time.Time{}, err
	}
	reply, err := s.http.Do(request)
	if err != nil {
		return time.Time{}, err
	}
	defer reply.Body.Close()
	now, err := http.ParseTime(reply.Header.Get("Date"))
	if err != nil {
		return time.Time{}, fmt.Errorf("read the API server's time: %w", err)
	}
	return now.UTC(), nil
}

func (s *server) podsOn(ctx context.Context, node string) ([]corev1.Pod, error) {
	list, err := s.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// clients returns the pods of a Node that were given a service account token.
func (s *server) clients(ctx context.Context, node string) (clients []facts.Client, err error) {
	pods, err := s.podsOn(ctx, node)
	for i := range pods {
		pod := &pods[i]
		if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed || !slices.ContainsFunc(pod.Spec.Volumes, projectsToken) {
			continue
		}
		client := facts.Client{
			Pod:     facts.Pod{Namespace: pod.Namespace, Name: pod.Name, UID: string(pod.UID), Terminating: pod.DeletionTimestamp != nil},
			Created: pod.CreationTimestamp.Time, Ready: podReady(pod),
		}
		if owner := metav1.GetControllerOf(pod); owner != nil {
			client.Controller = owner.Kind
		}
		clients = append(clients, client)
	}
	return clients, err
}

func projectsToken(volume corev1.Volume) bool {
	return volume.Projected != nil && slices.ContainsFunc(volume.Projected.Sources, func(source corev1.VolumeProjection) bool {
		return source.ServiceAccountToken != nil
	})
}
