package signer_test

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	talosx509 "github.com/siderolabs/crypto/x509"

	"lemnos.dev/lemnos/internal/signer/dir"
)

// Every token, right or wrong, begins with secret.
const (
	secret     = "s3cr3t"
	blueToken  = secret + ".blue456789abcdef"
	greenToken = secret + ".green56789abcdef"
	otherToken = secret + ".other56789abcdef"
)

// A volume is a Secret as a kubelet mounts it.
type volume struct {
	path  string
	swaps int
	ca    *talosx509.CertificateAuthority
	// accepted and names go into accepted.crt and the signer's certificate.
	accepted []byte
	names    []string
	pools    []dir.Pool
}

func newCA(tb testing.TB, options ...talosx509.Option) *talosx509.CertificateAuthority {
	ca, err := talosx509.NewSelfSignedCertificateAuthority(append(options, talosx509.Organization("talos"), talosx509.NotAfter(time.Now().AddDate(10, 0, 0)))...)
	check(tb, err)
	return ca
}

func machine(name, address string) dir.Machine {
	return dir.Machine{Names: []string{name}, Addresses: []netip.Addr{netip.MustParseAddr(address)}}
}

// newVolume is empty until it is published.
func newVolume(tb testing.TB) *volume {
	return &volume{path: tb.TempDir(), ca: newCA(tb), names: []string{"api.example.com"}, pools: []dir.Pool{
		{Name: "blue", Tokens: []dir.Token{{Token: blueToken}}, Machines: []dir.Machine{machine("blue-1", "192.0.2.1"), machine("blue-2", "192.0.2.2")}},
		{Name: "green", Tokens: []dir.Token{{SHA256: dir.Hash(greenToken)}}, Machines: []dir.Machine{machine("green-1", "192.0.2.11")}},
	}}
}

// grow makes the blue pool n machines large.
func (v *volume) grow(n int) []dir.Machine {
	v.pools[0].Machines = nil
	for i := range n {
		v.pools[0].Machines = append(v.pools[0].Machines, machine(fmt.Sprintf("blue-%d", i), fmt.Sprintf("198.18.%d.%d", i/250, 1+i%250)))
	}
	return v.pools[0].Machines
}

// serve publishes the volume and starts a signer on it.
func (v *volume) serve(tb testing.TB) *process {
	v.publish(tb)
	return start(tb, v.path)
}

func (v *volume) files(tb testing.TB) map[string][]byte {
	cert, key, err := dir.Issue(v.ca.CrtPEM, v.ca.KeyPEM, v.names, []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("192.0.2.100")}, time.Now(), time.Hour)
	check(tb, err)
	grants, err := dir.Encode(dir.GrantFile{Format: dir.Format, Pools: v.pools})
	check(tb, err)
	return map[string][]byte{dir.CACert: v.ca.CrtPEM, dir.CAKey: v.ca.KeyPEM, dir.AcceptedCAs: v.accepted, dir.Cert: cert, dir.Key: key, dir.Grants: grants}
}

func (v *volume) publish(tb testing.TB) { v.swap(tb, v.files(tb)) }

// swap writes a new directory, points ..data at it, and removes the old one.
func (v *volume) swap(tb testing.TB, files map[string][]byte) {
	v.swaps++
	next := filepath.Join(v.path, fmt.Sprintf("..%d", v.swaps))
	check(tb, os.Mkdir(next, 0o700))
	for name, data := range files {
		check(tb, os.WriteFile(filepath.Join(next, name), data, 0o600))
	}
	link := filepath.Join(v.path, "..data")
	old, noOld := os.Readlink(link)
	check(tb, os.Symlink(filepath.Base(next), link+"_tmp"))
	check(tb, os.Rename(link+"_tmp", link))
	if noOld == nil {
		check(tb, os.RemoveAll(filepath.Join(v.path, old)))
		return
	}
	for name := range files {
		check(tb, os.Symlink(filepath.Join("..data", name), filepath.Join(v.path, name)))
	}
}
