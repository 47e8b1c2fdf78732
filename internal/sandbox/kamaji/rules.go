package kamaji

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"
)

// newest is the last minor of Kubernetes that Kamaji takes.
var newest = version.MajorMinor(1, 36)

// mutate writes into a new object the defaults that its schema does not have.
func mutate(request *admissionv1.AdmissionRequest) ([]byte, error) {
	var given struct {
		Spec struct {
			NetworkProfile *struct{} `json:"networkProfile"`
		} `json:"spec"`
	}
	c, err := parse(request.Object.Raw)
	if err := errors.Join(err, json.Unmarshal(request.Object.Raw, &given)); err != nil {
		return nil, err
	}
	if given.Spec.NetworkProfile == nil {
		return nil, nil // the schema refuses it
	}
	network := c.Spec.NetworkProfile
	if len(network.DNSServiceIPs) == 0 {
		if network.DNSServiceIPs, err = dnsAddresses(network.ServiceCIDRs); err != nil {
			return nil, err
		}
	}
	return json.Marshal([]any{
		add("/spec/dataStore", cmp.Or(c.Spec.DataStore, "default")),
		add("/spec/networkProfile/podCidrs", network.PodCIDRs),
		add("/spec/networkProfile/serviceCidrs", network.ServiceCIDRs),
		add("/spec/networkProfile/dnsServiceIPs", network.DNSServiceIPs),
	})
}

func dnsAddresses(cidrs []string) (addresses []string, _ error) {
	for _, cidr := range cidrs {
		subnet, err := netip.ParsePrefix(cidr)
		if err != nil {
			return nil, fmt.Errorf("no address for DNS follows from the service subnet: %w", err)
		}
		address, offset := subnet.Addr(), 10
		if address.Is6() {
			offset = 16
		}
		for range offset {
			address = address.Next()
		}
		addresses = append(addresses, address.String())
	}
	return addresses, nil
}

func validate(request *admissionv1.AdmissionRequest) ([]byte, error) {
	c, err := parse(request.Object.Raw)
	if err != nil || c.DeletionTimestamp != nil {
		return nil, err
	}
	before := c
	if request.Operation == admissionv1.Update {
		if before, err = parse(request.OldObject.Raw); err != nil {
			return nil, err
		}
	}
	if problems := validation.IsDNS1035Label(c.Name); len(problems) > 0 {
		return nil, fmt.Errorf("the name cannot be a Service's: %s", strings.Join(problems, "; "))
	}
	return nil, cmp.Or(checkVersion(before.Spec.Kubernetes.Version, c.Spec.Kubernetes.Version), c.Spec.NetworkProfile.check())
}

// checkVersion looks only at minors, so a patch release may go either way.
func checkVersion(before, after string) error {
	from, fromErr := version.ParseSemantic(before)
	to, toErr := version.ParseSemantic(after)
	if err := cmp.Or(toErr, fromErr); err != nil {
		return fmt.Errorf("the Kubernetes version does not parse: %w", err)
	}
	from, to = version.MajorMinor(from.Major(), from.Minor()), version.MajorMinor(to.Major(), to.Minor())
	switch {
	case to.GreaterThan(newest):
		return fmt.Errorf("Kubernetes %s is newer than the supported %s", to, newest)
	case to.LessThan(from):
		return fmt.Errorf("a downgrade from %s to %s is not possible", from, to)
	case to.Minor() > from.Minor()+1:
		return fmt.Errorf("an upgrade from %s to %s skips a minor", from, to)
	}
	return nil
}

func (n networkProfile) check() error {
	for _, name := range n.CertSANs {
		_, err := netip.ParseAddr(name)
		if err != nil && len(validation.IsDNS1123Subdomain(strings.TrimPrefix(name, "*."))) > 0 {
			return fmt.Errorf("spec.networkProfile.certSANs: %q is neither an address nor a DNS name", name)
		}
	}
	for _, text := range n.DNSServiceIPs {
		address, _ := netip.ParseAddr(text) // no subnet has the zero address
		if !slices.ContainsFunc(n.ServiceCIDRs, func(cidr string) bool {
			subnet, err := netip.ParsePrefix(cidr)
			return err == nil && subnet.Contains(address)
		}) {
			return fmt.Errorf("spec.networkProfile.dnsServiceIPs: %q is in none of the service subnets", text)
		}
	}
	return nil
}
