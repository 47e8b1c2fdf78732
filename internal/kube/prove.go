package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/internal/authority"
	"lemnos.dev/lemnos/internal/engine/facts"
)

// Prove answers the parts of a probe that are about Kubernetes. A control plane
// is judged by its own API server, and a worker by any.
func (c *Client) Prove(ctx context.Context, probe facts.Probe) (proof facts.Proof) {
	use := c.use
	if probe.APIServer {
		own := c.serverAt(probe.Address)
		if own == nil {
			return facts.Proof{APIServer: facts.Trust{Problem: "it cannot be dialled by its own address"}}
		}
		proof.APIServer, proof.SigningKeys = c.trust(ctx, own.host)
		use = func(ctx context.Context, requests func(context.Context, *server) error) error {
			_, err := c.greet(ctx, own.host, nil, requests)
			return err
		}
	}
	if probe.Kubelet != "" {
		if err := use(ctx, func(ctx context.Context, s *server) error { return s.reachKubelet(ctx, probe.Kubelet) }); err != nil {
			proof.Kubelet = err.Error()
		}
	}
	if i := slices.IndexFunc(c.servers, func(s *server) bool { return s.host == probe.Endpoint }); i >= 0 {
		if err := c.servers[i].probe(ctx); err != nil {
			proof.Endpoint = err.Error()
		}
	}
	return proof
}

func (c *Client) serverAt(address netip.Addr) *server {
	for _, s := range c.servers {
		if host, err := netip.ParseAddrPort(strings.TrimPrefix(s.host, "https://")); err == nil && host.Addr() == address && c.trusted != nil {
			return s
		}
	}
	return nil
}

// trust connects afresh with the credentials of the old CA and of the new. The
// old go first, so that an outage cannot pass for their refusal.
func (c *Client) trust(ctx context.Context, host string) (t facts.Trust, signingKeys []string) {
	read := func(ctx context.Context, s *server) (err error) {
		signingKeys, err = s.signingKeys(ctx)
		return err
	}
	_, oldErr := c.greet(ctx, host, c.trusted.Old(), read)
	issuer, err := c.greet(ctx, host, c.trusted.New(), read)
	if err != nil {
		t.Problem = err.Error()
	}
	t.AcceptsOld, t.AcceptsNew, t.ServesNew = oldErr == nil, err == nil, issuer == c.trusted.New()
	return t, signingKeys
}

// greet runs requests on a connection of their own, and returns the server's authority.
func (c *Client) greet(ctx context.Context, host string, client *authority.Authority, requests func(context.Context, *server) error) (*authority.Authority, error) {
	s, err := c.connect(host, client)
	if err != nil {
		return nil, err
	}
	defer s.disconnect()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err = requests(ctx, s)
	return s.issuer.Load(), err
}

// signingKeys also proves who we are, since anyone may be let in to read them.
func (s *server) signingKeys(ctx context.Context) (ids []string, err error) {
	if _, err := s.CoreV1().Namespaces().Get(ctx, namespace, metav1.GetOptions{}); err != nil {
		return nil, err
	}
	var set struct {
		Keys []struct {
			ID string `json:"kid"`
		} `json:"keys"`
	}
	text, err := s.CoreV1().RESTClient().Get().AbsPath("/openid/v1/jwks").SetHeader("Accept", "application/jwk-set+json, */*").DoRaw(ctx)
	if err = errors.Join(err, json.Unmarshal(text, &set)); err != nil {
		return nil, fmt.Errorf("read its signing keys: %w", err)
	}
	for _, key := range set.Keys {
		ids = append(ids, key.ID)
	}
	return ids, nil
}

// reachKubelet has the API server call a kubelet, as `kubectl logs` does. Nothing
// else shows that way to work: a Node is Ready without it.
func (s *server) reachKubelet(ctx context.Context, node string) error {
	pods, err := s.podsOn(ctx, node)
	if err != nil {
		return err
	}
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !podReady(&pod) })
	if len(pods) == 0 {
		return s.CoreV1().RESTClient().Get().Resource("nodes").Name(node).SubResource("proxy").Suffix("healthz").MaxRetries(0).Do(ctx).Error()
	}
	options := &corev1.PodLogOptions{Container: pods[0].Spec.Containers[0].Name, TailLines: new(int64(1)), LimitBytes: new(int64(1))}
	return s.CoreV1().Pods(pods[0].Namespace).GetLogs(pods[0].Name, options).MaxRetries(0).Do(ctx).Error()
}
