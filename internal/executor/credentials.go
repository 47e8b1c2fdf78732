package executor

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/authority"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/secrets"
)

// credentials are for an operation that needs no CA key.
type credentials struct {
	Talos      *identity `json:"talos"`
	Kubernetes *identity `json:"kubernetes,omitempty"`
}

// identity is PEM.
type identity struct {
	CA   []byte `json:"ca"`
	Cert []byte `json:"cert"`
	Key  []byte `json:"key"`
}

// NeedsSecrets reports whether an operation renders configs, and so takes the CA keys.
func NeedsSecrets(operation v1alpha1.Operation) bool {
	return operation != v1alpha1.OperationSnapshot && operation != v1alpha1.OperationDefragment
}

// WritesJournal reports whether an operation may write the journal's copy.
func WritesJournal(operation v1alpha1.Operation) bool {
	return operation.Disrupts() && NeedsSecrets(operation)
}

// Issue returns the content of CredentialsFile: the least that an operation needs.
func Issue(operation v1alpha1.Operation, bundle *secrets.Bundle, now time.Time, ttl time.Duration) ([]byte, error) {
	var c credentials
	role := "os:etcd:backup"
	if operation == v1alpha1.OperationDefragment {
		// It holds the cluster's lock, which lives in Kubernetes.
		k, err := bundle.KubernetesClient(now, ttl, access.LemnosUser, access.Masters)
		if err != nil {
			return nil, err
		}
		role, c.Kubernetes = "os:operator", &identity{bundle.KubernetesCA(), k.Cert, k.Key}
	}
	t, err := bundle.TalosClient(now, ttl, role)
	if err != nil {
		return nil, err
	}
	c.Talos = &identity{bundle.TalosCA(), t.Cert, t.Key}
	return json.Marshal(c)
}

func (x *Executor) credentials() (c credentials, err error) {
	text, err := x.Files(CredentialsFile)
	if err != nil {
		return c, fmt.Errorf("read the credentials: %w", err)
	}
	if json.Unmarshal(text, &c) != nil || c.Talos == nil {
		return c, errors.New("read the credentials: they are damaged")
	}
	return c, nil
}

// access reads the credentials anew for each connection, since they are renewed.
func (x *Executor) access() (access engine.Access, err error) {
	first, err := x.credentials()
	if err != nil {
		return access, err
	}
	renewed := func(of func(credentials) *identity) *authority.Authority {
		if of(first) == nil {
			return nil
		}
		return &authority.Authority{CA: of(first).CA, Certificate: func() (*tls.Certificate, error) {
			latest, err := x.credentials()
			if err != nil {
				return nil, err
			}
			pair, err := tls.X509KeyPair(of(latest).Cert, of(latest).Key)
			return &pair, err
		}}
	}
	access.Issued.Talos = renewed(func(c credentials) *identity { return c.Talos })
	access.Issued.Kubernetes = renewed(func(c credentials) *identity { return c.Kubernetes })
	return access, nil
}
