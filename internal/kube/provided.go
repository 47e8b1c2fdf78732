package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	apiversion "k8s.io/apimachinery/pkg/version"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/manifest"
	"lemnos.dev/lemnos/internal/version"
)

// fieldManager owns what Lemnos keeps in a cluster whose control plane is hosted or external.
const fieldManager = "lemnos"

// apiServer returns the oldest version among the API servers. Behind a load balancer the
// one that answers speaks only for itself, so kubeadm's pods and the manager's word count too.
func (s *server) apiServer(ctx context.Context) (version.Version, error) {
	var info apiversion.Info
	text, err := s.CoreV1().RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(text, &info)
	}
	if err != nil {
		return version.Version{}, err
	}
	oldest, err := version.Parse(info.GitVersion)
	if err != nil {
		return oldest, fmt.Errorf("read the API server's version: %w", err)
	}
	lower := func(other version.Version) {
		if !other.IsZero() && other.Compare(oldest) < 0 {
			oldest = other
		}
	}

	pods, err := s.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: "tier=control-plane,component=kube-apiserver"})
	if err != nil {
		return oldest, err
	}
	for i := range pods.Items {
		lower(machineconfig.ImageVersion(pods.Items[i].Spec.Containers[0].Image))
	}
	notice, err := s.notice(ctx)
	settled, _ := version.Parse(notice[facts.NoticeVersion]) // Only a hosted one has it.
	lower(settled)
	// What a distribution adds is no pre-release.
	return version.Version{Major: oldest.Major, Minor: oldest.Minor, Patch: oldest.Patch}, err
}

func (s *server) notice(ctx context.Context) (map[string]string, error) {
	notice, err := s.CoreV1().ConfigMaps(namespace).Get(ctx, facts.NoticeName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return map[string]string{}, nil
	} else if err != nil {
		return nil, err
	}
	return notice.Data, nil
}

func (s *server) askFor(ctx context.Context, to version.Version) error {
	patch := fmt.Appendf(nil, `{"data":{%q:%q}}`, facts.NoticeWanted, to)
	_, err := s.CoreV1().ConfigMaps(namespace).Patch(ctx, facts.NoticeName, types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("the manager has yet to write the ConfigMap %s", facts.NoticeName)
	}
	return err
}

// ControlPlane reads what workers must agree with.
func (c *Client) ControlPlane(ctx context.Context) (cp facts.ControlPlane, err error) {
	err = c.use(ctx, func(ctx context.Context, s *server) (err error) {
		cp = facts.ControlPlane{}
		if cp.Version, err = s.apiServer(ctx); err != nil {
			return err
		}
		service, err := s.CoreV1().Services(corev1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
		if err != nil {
			return err
		}
		cp.Service, _ = netip.ParseAddr(service.Spec.ClusterIP) // The API server has checked it.
		slices, err := s.DiscoveryV1().EndpointSlices(corev1.NamespaceDefault).List(ctx, metav1.ListOptions{LabelSelector: "kubernetes.io/service-name=kubernetes"})
		if err != nil {
			return err
		}
		for _, slice := range slices.Items {
			for _, endpoint := range slice.Endpoints {
				if address, err := netip.ParseAddr(endpoint.Addresses[0]); err == nil {
					cp.Addresses = append(cp.Addresses, address)
				}
			}
		}
		cp.Notice, err = s.notice(ctx)
		return err
	})
	return cp, err
}

// Keep creates an object, and with update also puts right the fields in which it differs.
func (c *Client) Keep(ctx context.Context, object runtime.Object, update bool) error {
	m, err := manifestOf(object)
	if err != nil {
		return err
	}
	err = c.use(ctx, func(ctx context.Context, s *server) error {
		api, err := s.resourceOf(ctx, m.Want)
		if err != nil {
			return err
		}
		if m.Live, err = api.Get(ctx, m.Want.GetName(), metav1.GetOptions{}); apierrors.IsNotFound(err) || err == nil && update && len(m.Diff()) > 0 {
			_, err = api.Apply(ctx, m.Want.GetName(), m.Want, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
		}
		return err
	})
	// The API server's message can quote the object.
	if reason := apierrors.ReasonForError(err); reason != "" && m.Want.GetKind() == "Secret" {
		return fmt.Errorf("write the %s: %s", m.Key(), reason)
	} else if err != nil {
		return fmt.Errorf("write the %s: %w", m.Key(), err)
	}
	return nil
}

// Drop deletes an object, if it exists and has the labels of the one that is given.
func (c *Client) Drop(ctx context.Context, object runtime.Object) error {
	m, err := manifestOf(object)
	if err != nil {
		return err
	}
	err = c.use(ctx, func(ctx context.Context, s *server) error {
		api, err := s.resourceOf(ctx, m.Want)
		if err == nil {
			m.Live, err = api.Get(ctx, m.Want.GetName(), metav1.GetOptions{})
		}
		if err != nil || !labels.SelectorFromSet(m.Want.GetLabels()).Matches(labels.Set(m.Live.GetLabels())) {
			return err
		}
		return api.Delete(ctx, m.Want.GetName(), *metav1.NewPreconditionDeleteOptions(string(m.Live.GetUID())))
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete the %s: %w", m.Key(), err)
	}
	return nil
}

func manifestOf(object runtime.Object) (manifest.Manifest, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	delete(fields, "status")
	return manifest.Manifest{Want: &unstructured.Unstructured{Object: fields}}, err
}
