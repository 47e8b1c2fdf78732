package joining_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/operator/joining"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/signer/dir"
	"lemnos.dev/lemnos/internal/version"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func at(last byte) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, last}) }

func TestMachinesHaveOnlyWhatIsTheirsAlone(t *testing.T) {
	c := &cluster.Cluster{Nodes: []cluster.Node{{Name: "a.example.com", Pool: "new", Address: at(1)}, {Name: "b", Pool: "new", Address: at(2)}}}
	c.Nodes[0].Settings.CertSANs, c.Nodes[1].Settings.CertSANs = []string{"all.example.com", "own.example.com", "192.0.2.101"}, []string{"all.example.com"}
	r := &v1alpha1.Roster{Machines: []v1alpha1.RosterMachine{
		{Name: "vm-0", Pool: "vms", Address: "192.0.2.4"}, {Name: "vm-1", Pool: "vms"}, {Name: "vm-2", Pool: "vms", Address: "192.0.2.6", State: v1alpha1.MachineGone},
	}}
	j := journal.Journal{Machines: map[string]journal.Machine{
		"b": {Pool: "old", Address: at(2)}, "leaving": {Pool: "old", Address: at(3)}, "vm-0": {Pool: "vms", Address: at(9), VM: true}, "vm-2": {Pool: "vms", Address: at(6), VM: true},
	}}
	earlier, err := joining.Files{Secrets: []*secrets.Bundle{newSecrets(t, time.Now())}, Hosts: []string{"192.0.2.100"}, Pools: []string{"old"}, Machines: []joining.Machine{
		{Pools: []string{"old"}, Names: []string{"b"}, Addresses: []netip.Addr{at(2)}}, {Pools: []string{"old"}, Names: []string{"leaving"}, Addresses: []netip.Addr{at(3)}},
	}}.Write(nil, time.Now())
	check(t, err)
	// These are forged.
	j.Machines["a.example.com"] = journal.Machine{Pool: "old", Address: at(1), NodeName: "w 0"}
	j.Machines["anything.example.com"] = journal.Machine{Pool: "old", Address: at(3)}
	var got strings.Builder
	for _, m := range joining.Machines(c, r, j, earlier) {
		fmt.Fprintln(&got, m.Pools, m.Names, m.Addresses)
	}
	if want := `[new] [a.example.com a own.example.com] [192.0.2.1 192.0.2.101]
[new old] [b] [192.0.2.2]
[old] [leaving] [192.0.2.3]
[vms] [vm-0] [192.0.2.4]
[vms] [vm-1] []
`; got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}

func newSecrets(t *testing.T, now time.Time) *secrets.Bundle {
	t.Helper()
	bundle, err := secrets.Generate(now, version.MustParse("1.6.0"))
	check(t, err)
	return bundle
}

func TestTheSignersCertificateIsRenewedWhenItMustBe(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Now()
	files := joining.Files{Secrets: []*secrets.Bundle{newSecrets(t, now)}, Hosts: []string{"192.0.2.1", "api.example.com"}}
	first, err := files.Write(nil, now)
	check(t, err)

	moved, otherCA := files, files
	moved.Hosts, otherCA.Secrets = []string{"192.0.2.2", "api.example.com"}, []*secrets.Bundle{newSecrets(t, now)}
	for name, c := range map[string]struct {
		files   joining.Files
		after   time.Duration
		renewed bool
	}{
		"while it is young": {files, 120 * day, false}, "after a third of its life": {files, 123 * day, true},
		"for a new address": {moved, 0, true}, "under another CA": {otherCA, 0, true},
	} {
		next, err := c.files.Write(first, now.Add(c.after))
		check(t, err)
		certs, err := dir.ParseCertificates(next[dir.Cert])
		check(t, err)
		if bytes.Equal(next[dir.Cert], first[dir.Cert]) == c.renewed || errors.Join(certs[0].VerifyHostname(c.files.Hosts[0]), certs[0].VerifyHostname("api.example.com")) != nil {
			t.Errorf("%s: it is for %v %v until %s", name, certs[0].DNSNames, certs[0].IPAddresses, certs[0].NotAfter)
		}
	}
}

func TestGrantsHoldBothTokensOfARotationAndNeitherInTheClear(t *testing.T) {
	from, to := newSecrets(t, time.Now()), newSecrets(t, time.Now())
	files, err := joining.Files{Secrets: []*secrets.Bundle{from, from, to}, Hosts: []string{"192.0.2.1"}, Pools: []string{"a"}, Revocations: map[string]int{"a": 1}}.Write(nil, time.Now())
	check(t, err)
	for token, want := range map[string]int{
		dir.Hash(from.PoolToken("a", 1)): 1, dir.Hash(to.PoolToken("a", 1)): 1, dir.Hash(from.PoolToken("a", 0)): 0, dir.Hash(from.PoolToken("b", 1)): 0, from.PoolToken("a", 1): 0,
	} {
		if got := bytes.Count(files[dir.Grants], []byte(token)); got != want {
			t.Errorf("%s is there %d times, want %d", token, got, want)
		}
	}
}

func TestAKubeletGetsOnlyWhatItsMachineHas(t *testing.T) {
	type request struct {
		x509.CertificateRequest
		certificatesv1.CertificateSigningRequestSpec
	}
	adds := func(address string) func(*request) {
		return func(r *request) { r.IPAddresses = append(r.IPAddresses, net.ParseIP(address)) }
	}
	joins := func(change func(*request)) func(*request) {
		return func(r *request) {
			r.Username, r.Groups, r.DNSNames, r.IPAddresses = "system:bootstrap:abcdef", []string{"system:bootstrappers:lemnos"}, nil, nil
			r.SignerName, r.Usages = certificatesv1.KubeAPIServerClientKubeletSignerName, []certificatesv1.KeyUsage{certificatesv1.UsageClientAuth}
			change(r)
		}
	}
	judge := joining.Judge{
		Machines: []joining.Machine{
			{Name: "a", NodeName: "a", Names: []string{"a"}, Addresses: []netip.Addr{at(1)}}, {Name: "b", NodeName: "b", Names: []string{"b"}, Addresses: []netip.Addr{at(2)}},
		},
		Reserved: []netip.Addr{at(100)},
		// It has been broken into, and claims more than it has.
		Ask: func(joining.Machine) ([]netip.Addr, error) {
			return []netip.Addr{at(1), at(2), at(11), at(100), netip.IPv6Loopback()}, nil
		},
	}
	for name, c := range map[string]struct {
		change func(*request)
		want   string
	}{
		"as a kubelet asks":            {func(*request) {}, "approved"},
		"a second address that it has": {adds("192.0.2.11"), "approved"},
		"an address that it lacks":     {adds("192.0.2.12"), "not its address"},
		"a neighbour's address":        {adds("192.0.2.2"), "not its address"},
		"the control plane's address":  {adds("192.0.2.100"), "not its address"},
		"loopback":                     {adds("::1"), "not its address"},
		"a neighbour's name":           {func(r *request) { r.DNSNames = []string{"a", "b"} }, "not its name"},
		"a neighbour's subject":        {func(r *request) { r.Subject.CommonName = "system:node:b" }, "its subject"},
		"another group":                {func(r *request) { r.Subject.Organization = []string{"system:nodes", "system:masters"} }, "its subject"},
		"client use":                   {func(r *request) { r.Usages = append(r.Usages, certificatesv1.UsageClientAuth) }, "other than server auth"},
		"an e-mail address":            {func(r *request) { r.EmailAddresses = []string{"a@example.com"} }, "nothing else"},
		"no name at all":               {func(r *request) { r.DNSNames, r.IPAddresses = nil, nil }, "nothing else"},
		"another Node":                 {func(r *request) { r.Username = "system:node:old-0" }, "ignored"},
		"a user with a Node's name":    {func(r *request) { r.Groups = nil }, "ignored"},
		"joining":                      {joins(func(*request) {}), "approved"},
		"joining as a control plane":   {joins(func(r *request) { r.Subject.CommonName = "system:node:control-plane" }), "ignored"},
		"joining with another token":   {joins(func(r *request) { r.Groups = nil }), "ignored"},
		"joining as an admin":          {joins(func(r *request) { r.Subject.Organization = []string{"system:masters"} }), "its subject"},
		"joining with a name":          {joins(func(r *request) { r.DNSNames = []string{"a"} }), "nothing else"},
		"another signer":               {func(r *request) { r.SignerName = certificatesv1.KubeAPIServerClientSignerName }, "ignored"},
	} {
		var r request
		r.Subject, r.DNSNames, r.IPAddresses = pkix.Name{CommonName: "system:node:a", Organization: []string{"system:nodes"}}, []string{"a"}, []net.IP{at(1).AsSlice()}
		r.Username, r.Groups, r.SignerName, r.Usages = "system:node:a", []string{"system:nodes"}, certificatesv1.KubeletServingSignerName, []certificatesv1.KeyUsage{certificatesv1.UsageServerAuth}
		c.change(&r)
		der, err := x509.CreateCertificateRequest(rand.Reader, &r.CertificateRequest, ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
		check(t, err)
		r.Request = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})

		got, csr := "ignored", &certificatesv1.CertificateSigningRequest{Spec: r.CertificateSigningRequestSpec}
		if m := judge.Requester(csr); m != nil {
			got = "approved"
			if err := judge.Check(m, csr); err != nil {
				got = err.Error()
			}
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
