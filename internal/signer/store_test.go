package signer

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	talosx509 "github.com/siderolabs/crypto/x509"

	"lemnos.dev/lemnos/internal/signer/dir"
)

const (
	token  = "s3cr3t.0123456789abcdef"
	grants = "format: 1\npools:\n- name: blue\n  tokens: [{token: " + token + "}]\n"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A rig is a store that watches a directory under virtual time.
type rig struct {
	*store
	t   *testing.T
	log bytes.Buffer
}

func watching(t *testing.T, names []string, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t}
		r.store = newStore(Options{Dir: t.TempDir(), Names: names, Log: slog.New(slog.NewTextHandler(&r.log, nil))}, newMetrics())
		go r.watch(t.Context())
		test(t, r)
	})
}

// write changes files, or with nil removes them, and lets a second pass.
func (r *rig) write(files map[string][]byte) {
	for name, data := range files {
		if path := filepath.Join(r.Dir, name); data == nil {
			check(r.t, os.Remove(path))
		} else {
			check(r.t, os.WriteFile(path, data, 0o600))
		}
	}
	time.Sleep(time.Second)
	synctest.Wait()
}

func goodFiles(t *testing.T) map[string][]byte {
	ca, err := talosx509.NewSelfSignedCertificateAuthority(talosx509.NotAfter(time.Now().AddDate(1, 0, 0)))
	check(t, err)
	cert, key, err := dir.Issue(ca.CrtPEM, ca.KeyPEM, []string{"api"}, nil, time.Now(), time.Hour)
	check(t, err)
	return map[string][]byte{dir.CACert: ca.CrtPEM, dir.CAKey: ca.KeyPEM, dir.Cert: cert, dir.Key: key, dir.Grants: []byte(grants)}
}

func TestABadFileLeavesTheLastGoodState(t *testing.T) {
	other := goodFiles(t)
	for want, bad := range map[string]map[string][]byte{
		"grants.yaml is missing":                  {dir.Grants: nil},
		"grants.yaml: the file is empty":          {dir.Grants: {}},
		"grants.yaml: line 1":                     {dir.Grants: []byte(token)},
		"read grants.yaml: it is larger than":     {dir.Grants: bytes.Repeat([]byte("#\n"), 1<<20)},
		"ca.key: is not the key of":               {dir.CAKey: other[dir.CAKey]},
		"ca.crt: is not PEM, or is cut short":     {dir.CACert: other[dir.CACert][:100]},
		"accepted.crt: PEM block 1 is not a cert": {dir.AcceptedCAs: other[dir.CAKey]},
		"tls.key: is not the key of":              {dir.Cert: other[dir.Cert]},
		"tls.crt: is empty":                       {dir.Cert: {}},
		"tls.crt: has no name or address":         {dir.Cert: other[dir.CACert], dir.Key: other[dir.CAKey]},
	} {
		t.Run(want, func(t *testing.T) {
			watching(t, nil, func(t *testing.T, r *rig) {
				r.write(goodFiles(t))
				before := *r.state()
				r.write(bad)
				check(t, r.state().ready(time.Now()))
				if *r.state() != before {
					t.Error("the state has changed")
				}
				if log := r.log.String(); strings.Count(log, want) != 1 || strings.Contains(log, "s3cr3t") {
					t.Errorf("want the problem once, and no token, in:\n%s", log)
				}
			})
		})
	}
}

func TestABadPartHoldsBackNoRevocation(t *testing.T) {
	watching(t, nil, func(t *testing.T, r *rig) {
		r.write(goodFiles(t))
		r.write(map[string][]byte{dir.CAKey: {}, dir.Key: {}, dir.Grants: []byte("format: 1\n")})
		if _, refusal := r.state().grants.Authenticate(token, time.Now()); refusal == nil {
			t.Error("the token is still accepted")
		}
	})
}

func TestFilesAsWindowsSavesThemLoad(t *testing.T) {
	watching(t, nil, func(t *testing.T, r *rig) {
		files := goodFiles(t)
		for name, data := range files {
			files[name] = slices.Concat([]byte("\ufeff"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n")))
		}
		r.write(files)
		check(t, r.state().ready(time.Now()))
	})
}

func TestAnExpiredCertificateMakesTheSignerUnready(t *testing.T) {
	watching(t, nil, func(t *testing.T, r *rig) {
		r.write(goodFiles(t))
		time.Sleep(time.Hour)
		if err := r.state().ready(time.Now()); err == nil || !strings.Contains(err.Error(), "expired") {
			t.Errorf("got %v", err)
		}
		r.write(goodFiles(t))
		check(t, r.state().ready(time.Now()))
	})
}

func TestTheSignerKeepsItsOwnCertificateCurrent(t *testing.T) {
	watching(t, []string{"own"}, func(t *testing.T, r *rig) {
		withoutCertificate := func() map[string][]byte {
			files := goodFiles(t)
			delete(files, dir.Cert)
			delete(files, dir.Key)
			return files
		}
		for range 2 {
			r.write(withoutCertificate())
			check(t, r.state().certificate.Leaf.CheckSignatureFrom(r.state().authority.Certificate))
			check(t, r.state().certificate.Leaf.VerifyHostname("own"))
		}
		r.write(goodFiles(t))
		check(t, r.state().certificate.Leaf.VerifyHostname("api"))
	})
}

func TestTheSignerRenewsItsOwnCertificateAtHalfItsLife(t *testing.T) {
	s := newStore(Options{Dir: t.TempDir(), Names: []string{"own"}, Log: slog.New(slog.DiscardHandler)}, newMetrics())
	files := goodFiles(t)
	for _, name := range []string{dir.CACert, dir.CAKey, dir.Grants} {
		check(t, os.WriteFile(filepath.Join(s.Dir, name), files[name], 0o600))
	}
	start, serials := time.Now(), map[string]bool{}
	for day := range 30 {
		now := start.Add(time.Duration(day) * 24 * time.Hour)
		s.reload(now)
		check(t, s.state().ready(now.Add(ownLifetime/2)))
		serials[s.state().certificate.Leaf.SerialNumber.String()] = true
	}
	if len(serials) != 8 {
		t.Errorf("%d certificates in 30 days, want one on every fourth", len(serials))
	}
}
