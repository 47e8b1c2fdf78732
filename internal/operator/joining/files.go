package joining

import (
	"crypto/tls"
	"crypto/x509"
	"net/netip"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/signer/dir"
)

// The signer's certificate is renewed after a third of its life, so it outlasts a manager that is away for months.
const certificateLife = 365 * 24 * time.Hour

// Files is what a signer's directory is made from.
type Files struct {
	// Secrets are the cluster's, and during a rotation those from before and after it as well.
	Secrets []*secrets.Bundle
	// Hosts are the names and addresses at which workers may dial the signer.
	Hosts       []string
	Pools       []string
	Revocations map[string]int
	Machines    []Machine
}

// Write returns the directory's content. It keeps the certificate of an earlier one while that will do.
func (f Files) Write(earlier map[string][]byte, now time.Time) (files map[string][]byte, err error) {
	ca := f.Secrets[0].Machinery().Certs.OS
	files = map[string][]byte{dir.CACert: ca.Crt, dir.CAKey: ca.Key, dir.Cert: earlier[dir.Cert], dir.Key: earlier[dir.Key]}
	if files[dir.Grants], err = dir.Encode(f.grants()); err != nil || f.isCovered(files, now) {
		return files, err
	}
	var (
		names     []string
		addresses []netip.Addr
	)
	for _, host := range f.Hosts {
		if address, err := netip.ParseAddr(host); err == nil {
			addresses = with(addresses, address)
		} else {
			names = with(names, host)
		}
	}
	files[dir.Cert], files[dir.Key], err = dir.Issue(ca.Crt, ca.Key, names, addresses, now, certificateLife)
	return files, err
}

func (f Files) isCovered(files map[string][]byte, now time.Time) bool {
	pair, err := tls.X509KeyPair(files[dir.Cert], files[dir.Key])
	if err != nil || pair.Leaf.NotAfter.Sub(now) < certificateLife*2/3 {
		return false
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(files[dir.CACert])
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now})
	return err == nil && !slices.ContainsFunc(f.Hosts, func(host string) bool { return pair.Leaf.VerifyHostname(host) != nil })
}

// grants holds only digests of the tokens.
func (f Files) grants() dir.GrantFile {
	file := dir.GrantFile{Format: dir.Format}
	for _, name := range f.Pools {
		pool := dir.Pool{Name: name}
		for _, bundle := range f.Secrets {
			pool.Tokens = with(pool.Tokens, dir.Token{SHA256: dir.Hash(bundle.PoolToken(name, f.Revocations[name]))})
		}
		for _, m := range f.Machines {
			if slices.Contains(m.Pools, name) {
				pool.Machines = append(pool.Machines, dir.Machine{Names: m.Names, Addresses: m.Addresses})
			}
		}
		file.Pools = append(file.Pools, pool)
	}
	return file
}
