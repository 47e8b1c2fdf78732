package engine

import (
	"context"
	"errors"
	"net"
	"net/netip"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/kube"
	"lemnos.dev/lemnos/internal/secrets"
)

// Steward looks after the servers that are lent to one cluster of Cluster API. It makes
// the calls that a plan.Loan has decided on.
type Steward struct {
	*Sight

	bundle   *secrets.Bundle
	endpoint string
	port     uint16
}

// NewSteward takes the cluster's secrets from a control plane's config. No reply will quote that, or the others.
func NewSteward(controlPlane *machineconfig.Config, others ...*machineconfig.Config) (*Steward, error) {
	bundle, err := secrets.Parse(controlPlane.SecretsBundle())
	if err != nil {
		return nil, errors.New("it does not have all the keys of a control plane")
	}
	sight, err := NewSight(bundle)
	if err != nil {
		return nil, err
	}
	for _, config := range append(others, controlPlane) {
		sight.scrubber.Learn(config.Secrets()...)
	}
	return &Steward{Sight: sight, bundle: bundle, endpoint: controlPlane.Endpoint(), port: controlPlane.APIServerPort()}, nil
}

// Do makes a call. Its errors are those of package call.
func (s *Steward) Do(ctx context.Context, c call.Talos) error {
	defer s.machines.Close()
	return s.machines.Do(ctx, c)
}

// Enter returns the way to the cluster's Nodes, through its control planes or its endpoint. It has no journal.
func (s *Steward) Enter(controlPlanes []netip.Addr) (*Inside, error) {
	var hosts []string
	for _, address := range controlPlanes {
		hosts = append(hosts, "https://"+netip.AddrPortFrom(address, s.port).String())
	}
	kubernetes, err := kube.New(append(hosts, s.endpoint), new(net.Dialer).DialContext, kubernetesAuthority(s.bundle, wallClock{}))
	return &Inside{kubernetes: kubernetes}, err
}

// Node reads one.
func (in *Inside) Node(ctx context.Context, name string) facts.Kubernetes {
	return in.kubernetes.Look(ctx, facts.KubernetesScope{Node: name, Worker: true})
}
