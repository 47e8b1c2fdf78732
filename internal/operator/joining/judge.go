package joining

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	certificatesv1 "k8s.io/api/certificates/v1"
)

const nodePrefix = "system:node:"

// Judge decides on kubelets' requests for a serving certificate, and for a first client certificate.
type Judge struct {
	Machines []Machine
	// Reserved are the control plane's addresses.
	Reserved []netip.Addr
	// Ask returns the addresses that a machine has, by its own Talos API. A kubelet may choose any of them.
	Ask func(Machine) ([]netip.Addr, error)
}

// Requester returns the machine whose kubelet has made a request, or nil if it is none of the cluster's.
func (j Judge) Requester(r *certificatesv1.CertificateSigningRequest) *Machine {
	var user string
	switch {
	case r.Spec.SignerName == certificatesv1.KubeletServingSignerName && slices.Contains(r.Spec.Groups, nodesGroup):
		user = r.Spec.Username
	case isJoining(r) && slices.Contains(r.Spec.Groups, ownGroup):
		if csr, err := parse(r); err == nil {
			user = csr.Subject.CommonName
		}
	}
	if i := slices.IndexFunc(j.Machines, func(m Machine) bool { return m.is(user) }); i >= 0 {
		return &j.Machines[i]
	}
	return nil
}

func (m *Machine) is(user string) bool {
	return user == nodePrefix+m.NodeName || user == nodePrefix+m.Name
}

func isJoining(r *certificatesv1.CertificateSigningRequest) bool {
	return r.Spec.SignerName == certificatesv1.KubeAPIServerClientKubeletSignerName
}

// Check returns why a machine must not have what it has requested, or nil if it may.
func (j Judge) Check(m *Machine, r *certificatesv1.CertificateSigningRequest) error {
	csr, err := parse(r)
	switch {
	case err != nil:
		return err
	case !m.is(csr.Subject.CommonName) || !slices.Equal(csr.Subject.Organization, []string{nodesGroup}):
		return errors.New("its subject is not the kubelet that has sent it")
	case isJoining(r) && len(csr.DNSNames)+len(csr.IPAddresses)+len(csr.EmailAddresses)+len(csr.URIs) > 0:
		return errors.New("it must have a subject, and nothing else")
	case isJoining(r):
		return nil
	case len(csr.EmailAddresses)+len(csr.URIs) > 0 || len(csr.DNSNames)+len(csr.IPAddresses) == 0:
		return errors.New("it must have names or addresses, and nothing else")
	}
	return j.checkNames(m, csr)
}

func (j Judge) checkNames(m *Machine, csr *x509.CertificateRequest) error {
	for _, name := range csr.DNSNames {
		if !slices.Contains(m.Names, name) {
			return fmt.Errorf("%.80q is not its name", name)
		}
	}
	var further []netip.Addr
	for _, ip := range csr.IPAddresses {
		address, _ := netip.AddrFromSlice(ip) // The parser has checked its length.
		switch address = address.Unmap(); {
		case slices.Contains(m.Addresses, address):
		case !address.IsGlobalUnicast() || slices.Contains(j.Reserved, address) ||
			slices.ContainsFunc(j.Machines, func(other Machine) bool { return slices.Contains(other.Addresses, address) }):
			return fmt.Errorf("%s is not its address", address)
		default:
			further = append(further, address)
		}
	}
	if len(further) == 0 {
		return nil
	}
	has, err := j.Ask(*m)
	if err != nil {
		return fmt.Errorf("it cannot be asked whether it has %s: %w", further[0], err)
	}
	if i := slices.IndexFunc(further, func(address netip.Addr) bool { return !slices.Contains(has, address) }); i >= 0 {
		return fmt.Errorf("%s is not its address", further[i])
	}
	return nil
}

func parse(r *certificatesv1.CertificateSigningRequest) (*x509.CertificateRequest, error) {
	block, _ := pem.Decode(r.Spec.Request)
	if block == nil {
		return nil, errors.New("it is not PEM")
	}
	use := certificatesv1.UsageServerAuth
	if isJoining(r) {
		use = certificatesv1.UsageClientAuth
	}
	uses := []certificatesv1.KeyUsage{use, certificatesv1.UsageDigitalSignature, certificatesv1.UsageKeyEncipherment}
	switch csr, err := x509.ParseCertificateRequest(block.Bytes); {
	case err != nil || csr.CheckSignature() != nil:
		return nil, errors.New("it is not a signed request")
	case slices.ContainsFunc(r.Spec.Usages, func(usage certificatesv1.KeyUsage) bool { return !slices.Contains(uses, usage) }):
		return nil, fmt.Errorf("it asks for a use other than %s", use)
	default:
		return csr, nil
	}
}

// NewestFirst orders requests.
func NewestFirst(a, b certificatesv1.CertificateSigningRequest) int {
	return b.CreationTimestamp.Compare(a.CreationTimestamp.Time)
}
