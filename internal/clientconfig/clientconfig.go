// Package clientconfig issues kubeconfigs and talosconfigs.
//
// It contacts no machine. Credentials are issued on the spot from the cluster's
// secrets, so they never depend on an earlier one that could have expired.
package clientconfig

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/role"
	clientcmd "k8s.io/client-go/tools/clientcmd/api/v1"

	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/secrets"
)

// Keys is what credentials are issued from.
type Keys struct {
	Secrets *secrets.Bundle
	// Rotation is set while one is under way.
	Rotation *secrets.Rotation
}

// Kubeconfig returns a config for kubectl that acts as a user in groups.
func Kubeconfig(c *cluster.Cluster, s Keys, now time.Time, ttl time.Duration, user string, groups []string) (*clientcmd.Config, error) {
	if c.IsProvided() {
		return nil, fmt.Errorf("the control plane is %s, so its CA is not among the cluster's secrets", c.Provider)
	}
	credential, err := s.Secrets.KubernetesClient(now, ttl, user, groups...)
	if err != nil {
		return nil, err
	}
	name := user + "@" + c.Name
	return &clientcmd.Config{
		APIVersion: "v1",
		Kind:       "Config",
		Clusters: []clientcmd.NamedCluster{{
			Name:    c.Name,
			Cluster: clientcmd.Cluster{Server: c.Endpoint.String(), CertificateAuthorityData: trusted(s, (*secrets.Bundle).KubernetesCA)},
		}},
		AuthInfos: []clientcmd.NamedAuthInfo{{
			Name:     name,
			AuthInfo: clientcmd.AuthInfo{ClientCertificateData: credential.Cert, ClientKeyData: credential.Key},
		}},
		Contexts: []clientcmd.NamedContext{{
			Name:    name,
			Context: clientcmd.Context{Cluster: c.Name, AuthInfo: name, Namespace: "default"},
		}},
		CurrentContext: name,
	}, nil
}

// Talos is a talosconfig, to be encoded by its JSON tags.
type Talos struct {
	Context  string                  `json:"context"`
	Contexts map[string]TalosContext `json:"contexts"`
}

// TalosContext is one cluster in a talosconfig.
type TalosContext struct {
	Endpoints []string `json:"endpoints"`
	Nodes     []string `json:"nodes"`
	CA        []byte   `json:"ca"`
	Crt       []byte   `json:"crt"`
	Key       []byte   `json:"key"`
}

// Talosconfig returns a config for talosctl with the given roles, whose "os:"
// prefix is optional.
//
// Its endpoints are the cluster's talosEndpoints or else the control planes,
// and never the VIP, which is gone when talosctl is most needed. Its default
// node is the first control plane.
func Talosconfig(c *cluster.Cluster, s Keys, now time.Time, ttl time.Duration, roles []string) (*Talos, error) {
	full := make([]string, len(roles))
	for i, name := range roles {
		full[i] = role.Prefix + strings.TrimPrefix(name, role.Prefix)
		if !role.All.Includes(role.Role(full[i])) {
			return nil, fmt.Errorf("unknown role %q: use one of %s", name, strings.Join(role.All.Strings(), ", "))
		}
	}
	credential, err := s.Secrets.TalosClient(now, ttl, full...)
	if err != nil {
		return nil, err
	}

	own, endpoints := Endpoints(c), c.TalosEndpoints
	if len(endpoints) == 0 {
		endpoints = own
	}
	return &Talos{
		Context: c.Name,
		Contexts: map[string]TalosContext{c.Name: {
			Endpoints: endpoints,
			Nodes:     own[:min(len(own), 1)],
			CA:        trusted(s, (*secrets.Bundle).TalosCA),
			Crt:       credential.Cert,
			Key:       credential.Key,
		}},
	}, nil
}

// Endpoints returns the addresses of the control planes or, if no node is one, that
// of the first worker. A worker answers only for itself.
func Endpoints(c *cluster.Cluster) (addresses []string) {
	nodes := c.ControlPlanes()
	if len(nodes) == 0 {
		nodes = c.Nodes[:min(len(c.Nodes), 1)]
	}
	for _, n := range nodes {
		addresses = append(addresses, n.Address.String())
	}
	return addresses
}

// trusted returns a CA, and both while it is being rotated. Every node accepts
// clients of whichever side the secrets file is on.
func trusted(s Keys, ca func(*secrets.Bundle) []byte) []byte {
	if r := s.Rotation; r != nil && !bytes.Equal(ca(r.From), ca(r.To)) {
		return slices.Concat(ca(r.From), ca(r.To))
	}
	return ca(s.Secrets)
}
