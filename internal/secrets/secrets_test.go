package secrets_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

const day = 24 * time.Hour

var (
	created  = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	generate = sync.OnceValues(func() (*secrets.Bundle, error) { return secrets.Generate(created, version.NewestContract()) })
)

func bundle(t *testing.T) (*secrets.Bundle, string) {
	b, err := generate()
	if err != nil {
		t.Fatal(err)
	}
	data, err := b.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return b, string(data)
}

func TestValuesAreTheSecretsInTheFile(t *testing.T) {
	b, text := bundle(t)
	again, err := secrets.Parse([]byte(text))
	if err != nil || again.Fingerprint() != b.Fingerprint() {
		t.Fatalf("read back %v, %v; want %v", again, err, b)
	}
	for _, m := range regexp.MustCompile(`(?m)(\w+): (\S+)$`).FindAllStringSubmatch(text, -1) {
		if public := m[1] == "crt" || m[1] == "id"; public == slices.Contains(b.Values(), m[2]) {
			t.Errorf("%s: public is %t, yet Values disagrees", m[1], public)
		}
	}
}

func TestPrintingRevealsNothing(t *testing.T) {
	b, _ := bundle(t)
	credential, err := b.TalosClient(created, day, "os:admin")
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range []any{b, *b, struct{ hidden *secrets.Bundle }{b}, credential} {
		asJSON, err := json.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		printed := fmt.Sprintf("%v %+[1]v %#[1]v %s", value, asJSON)
		for _, secret := range append(b.Values(), "Key") {
			if strings.Contains(printed, secret) {
				t.Errorf("a %T reveals a secret", value)
			}
		}
	}
}

func TestParseNeverFillsInOrQuotes(t *testing.T) {
	b, text := bundle(t)
	token := b.Machinery().TrustdInfo.Token
	for name, tt := range map[string]struct{ text, want string }{
		"empty":           {"", "cluster.id"},
		"cut short":       {strings.Split(text, "    os:")[0], "missing or damaged: certs.os"},
		"without a token": {strings.Replace(text, token, "", 1), "missing or damaged: trustdinfo.token"},
		"wrong shape":     {"certs: " + token, "not in the format"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := secrets.Parse([]byte(tt.text))
			if err == nil || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), token[:6]) {
				t.Errorf("got %v, want %q", err, tt.want)
			}
		})
	}
}

func TestCredentialsAreShortLivedAndNeedNoEarlierOne(t *testing.T) {
	b, _ := bundle(t)
	now := created.Add(366 * day)
	for name, tt := range map[string]struct {
		issue   func() (secrets.Credential, error)
		ca      []byte
		subject string
	}{
		"Talos":      {func() (secrets.Credential, error) { return b.TalosClient(now, time.Hour, "os:reader") }, b.TalosCA(), "O=os:reader"},
		"Kubernetes": {func() (secrets.Credential, error) { return b.KubernetesClient(now, time.Hour, "ada", "ops") }, b.KubernetesCA(), "CN=ada,O=ops"},
	} {
		t.Run(name, func(t *testing.T) {
			credential, err := tt.issue()
			if err != nil {
				t.Fatal(err)
			}
			pair, err := tls.X509KeyPair(credential.Cert, credential.Key)
			if err != nil {
				t.Fatal(err)
			}
			leaf, clientOnly := pair.Leaf, []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}
			if leaf.Subject.String() != tt.subject || !slices.Equal(leaf.ExtKeyUsage, clientOnly) || !leaf.NotAfter.Equal(credential.NotAfter) {
				t.Errorf("got %s with usage %v until %s", leaf.Subject, leaf.ExtKeyUsage, leaf.NotAfter)
			}

			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(tt.ca)
			for offset, want := range map[time.Duration]bool{-5 * time.Minute: true, 59 * time.Minute: true, 61 * time.Minute: false} {
				_, err := leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now.Add(offset), KeyUsages: clientOnly})
				if (err == nil) != want {
					t.Errorf("%s after issue: %v", offset, err)
				}
			}
		})
	}
}

func TestExpiredCAIssuesNothing(t *testing.T) {
	b, _ := bundle(t)
	if _, err := b.TalosClient(created.AddDate(11, 0, 0), day, "os:admin"); err == nil || !strings.Contains(err.Error(), "the CA expired") {
		t.Errorf("got %v", err)
	}
}
