package signer_test

import (
	"bytes"
	"crypto/x509"
	"net"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"lemnos.dev/lemnos/internal/signer/dir"
)

func TestAnEmptyDirectoryIsAliveAndUnready(t *testing.T) {
	t.Parallel()
	v := newVolume(t)
	p, w := start(t, v.path), v.blue1(t, blueToken)
	check(t, p.answers("/healthz", http.StatusOK, "ok"))
	check(t, p.answers("/readyz", http.StatusServiceUnavailable, "no usable ca.crt"))
	check(t, p.reports("ready 0"))
	check(t, w.refusedBy(p.Workers, codes.Unavailable, ""))

	files := v.files(t)
	delete(files, dir.Grants)
	v.swap(t, files)
	eventually(t, func() error {
		return w.refusedBy(p.Workers, codes.Unavailable, "NotReady: no usable grants.yaml")
	})

	v.publish(t)
	eventually(t, func() error { return p.reports("ready 1") })
	check(t, p.answers("/readyz", http.StatusOK, "ok"))
	check(t, w.signedBy(p.Workers))
}

func TestAMachineIsToldToWaitForItsAddress(t *testing.T) {
	t.Parallel()
	v := newVolume(t)
	v.pools[0].Machines = []dir.Machine{{Names: []string{"blue-1"}}}
	p, w := v.serve(t), v.blue1(t, blueToken)
	check(t, w.refusedBy(p.Workers, codes.Unavailable, "NoAddressYet"))

	v.pools[0].Machines[0] = machine("blue-1", "192.0.2.1")
	v.publish(t)
	check(t, w.join(p.Workers))
}

func TestATokenIsRotatedWithOverlapAndRevokedWithItsPool(t *testing.T) {
	t.Parallel()
	v := newVolume(t)
	p, old, next := v.serve(t), v.blue1(t, blueToken), v.blue1(t, otherToken)
	check(t, next.refusedBy(p.Workers, codes.Unauthenticated, "WrongToken"))

	v.pools[0].Tokens = []dir.Token{{Token: otherToken}, {Token: blueToken, NotAfter: new(time.Now().Add(time.Hour))}}
	v.publish(t)
	eventually(t, func() error { return next.signedBy(p.Workers) })
	check(t, old.signedBy(p.Workers))

	v.pools[0].Tokens[1].NotAfter = new(time.Now())
	v.publish(t)
	eventually(t, func() error { return old.refusedBy(p.Workers, codes.Unauthenticated, "ExpiredToken") })
	check(t, next.signedBy(p.Workers))

	v.pools = v.pools[1:]
	v.publish(t)
	eventually(t, func() error { return next.refusedBy(p.Workers, codes.Unauthenticated, "WrongToken") })
	check(t, newWorker(t, v.ca.CrtPEM, greenToken, machine("green-1", "192.0.2.11")).signedBy(p.Workers))
}

func TestANewCAIssuesAndTheOldOneStaysAccepted(t *testing.T) {
	t.Parallel()
	v := newVolume(t)
	p, old := v.serve(t), v.ca
	check(t, v.blue1(t, blueToken).signedBy(p.Workers))
	v.ca, v.names = newCA(t), []string{"moved.example.com"}
	v.accepted = slices.Concat(v.ca.CrtPEM, old.CrtPEM)
	v.pools[0].Machines[0].Names = []string{"blue-1", "moved.example.com"}
	v.publish(t)

	w := v.blue1(t, blueToken)
	check(t, w.join(p.Workers))
	response, err := w.ask(p.Workers)
	check(t, err)
	if !bytes.Equal(response.GetCa(), slices.Concat(old.CrtPEM, v.ca.CrtPEM)) {
		t.Errorf("want the old CA and then the new, got:\n%s", response.GetCa())
	}
	certs, err := dir.ParseCertificates(response.GetCrt())
	check(t, err)
	_, err = certs[0].Verify(x509.VerifyOptions{Roots: w.roots})
	check(t, err)
	poser := newWorker(t, v.ca.CrtPEM, blueToken, v.pools[0].Machines[0])
	check(t, poser.refusedBy(p.Workers, codes.PermissionDenied, "moved.example.com, which is the signer's own"))
}

func TestBadFilesAreReportedAndChangeNothing(t *testing.T) {
	t.Parallel()
	v := newVolume(t)
	p, parts := v.serve(t), []string{"ca", "certificate", "grants"}
	check(t, p.reports("ready 1"))
	files := v.files(t)
	for name := range files {
		files[name] = []byte(blueToken)
	}
	v.swap(t, files)
	for _, part := range parts {
		eventually(t, func() error { return p.reports(`load_failing{part="` + part + `"} 1`) })
	}
	check(t, p.answers("/readyz", http.StatusOK, "ok"))
	check(t, v.blue1(t, blueToken).signedBy(p.Workers))

	v.publish(t)
	for _, part := range parts {
		eventually(t, func() error { return p.reports(`load_failing{part="` + part + `"} 0`) })
	}
}

func TestSIGTERMEndsTheSignerCleanly(t *testing.T) {
	t.Parallel()
	v := newVolume(t)
	p := v.serve(t)
	idle, err := net.Dial("tcp", p.Workers)
	check(t, err)
	defer idle.Close()
	check(t, v.blue1(t, blueToken).signedBy(p.Workers))
	check(t, p.cmd.Process.Signal(syscall.SIGTERM))
	check(t, p.cmd.Wait())
}
