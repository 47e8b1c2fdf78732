package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// expectServingOnly expects a worker's token to get a certificate that its own Talos API takes from no client.
func (j *joined) expectServingOnly(t *testing.T, w worker) {
	t.Helper()
	cert, err := j.sign(t, w.token, w.request())
	check(t, err)
	leaf := cert.Leaf
	if !slices.Equal(leaf.ExtKeyUsage, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}) || len(leaf.Subject.Organization) > 0 || time.Until(leaf.NotAfter) > 24*time.Hour {
		t.Errorf("it is for %v as %s until %s", leaf.ExtKeyUsage, leaf.Subject, leaf.NotAfter)
	}

	config := j.trustingTalos(t)
	config.Certificates = []tls.Certificate{*cert}
	conn, err := grpc.NewClient(net.JoinHostPort(w.address.String(), "50000"), grpc.WithTransportCredentials(credentials.NewTLS(config)), grpc.WithNoProxy())
	check(t, err)
	defer conn.Close()
	if _, err := machine.NewMachineServiceClient(conn).Version(t.Context(), &emptypb.Empty{}); err == nil {
		t.Error("Talos takes it from a client")
	}
}

func (h *hosted) signsStrictly(t *testing.T) {
	vm, sibling, metal := h.worker(t, "test-general-0"), h.worker(t, "test-general-1"), h.worker(t, "test-metal-0")
	if vm.token != sibling.token || vm.token == metal.token {
		t.Fatal("the tokens are not one for each pool")
	}
	h.expectServingOnly(t, vm)
	if !h.isUnknown(t, worker{vm.name, "abcdef.0123456789abcdef", vm.address}) {
		t.Error("a wrong token is not turned away")
	}

	clientUse, err := asn1.Marshal([]asn1.ObjectIdentifier{{1, 3, 6, 1, 5, 5, 7, 3, 2}})
	check(t, err)
	for what, change := range map[string]func(*x509.CertificateRequest){
		"another pool's machine": func(r *x509.CertificateRequest) { *r = *metal.request() },
		"another pool's name":    func(r *x509.CertificateRequest) { r.DNSNames = append(r.DNSNames, metal.name) },
		"another pool's address": func(r *x509.CertificateRequest) { r.IPAddresses = append(r.IPAddresses, metal.address) },
		"the signer's name":      func(r *x509.CertificateRequest) { r.DNSNames = append(r.DNSNames, "test."+tenantNamespace+".svc") },
		"the signer's address":   func(r *x509.CertificateRequest) { r.IPAddresses = append(r.IPAddresses, net.ParseIP(h.signer)) },
		"os:admin":               func(r *x509.CertificateRequest) { r.Subject.Organization = []string{"os:admin"} },
		"client use": func(r *x509.CertificateRequest) {
			r.ExtraExtensions = []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 37}, Value: clientUse}}
		},
	} {
		request := vm.request()
		change(request)
		// Any host may ask for a loopback address, as all of the sandbox's are, so one of another's is only left out.
		switch cert, err := h.sign(t, vm.token, request); {
		case err == nil && strings.HasSuffix(what, "address"):
			if len(cert.Leaf.IPAddresses) != 1 || !cert.Leaf.IPAddresses[0].Equal(vm.address) {
				t.Errorf("%s: it is for %v", what, cert.Leaf.IPAddresses)
			}
		case status.Code(err) != codes.PermissionDenied:
			t.Errorf("%s: got %v", what, err)
		}
	}
}

func (h *hosted) approvesOnlyItsOwn(t *testing.T) {
	approved := func() (names []string) {
		all, err := h.api.CertificatesV1().CertificateSigningRequests().List(t.Context(), metav1.ListOptions{FieldSelector: "spec.signerName=" + certificatesv1.KubeletServingSignerName})
		check(t, err)
		for _, r := range all.Items {
			if len(r.Status.Certificate) > 0 {
				names = append(names, r.Name, r.Spec.Username)
			}
		}
		return names
	}
	eventually(t, "the kubelets' own certificates", func() bool {
		return slices.Contains(approved(), "system:node:test-general-0") && slices.Contains(approved(), "system:node:test-metal-0")
	})

	ask := func(name string, w worker) {
		config, request := rest.CopyConfig(h.tenant.Config), w.request()
		config.Impersonate = rest.ImpersonationConfig{UserName: "system:node:" + w.name, Groups: []string{"system:nodes"}}
		request.Subject = pkix.Name{CommonName: config.Impersonate.UserName, Organization: config.Impersonate.Groups}
		csr, _ := encodeRequest(t, request)
		_, err := kubernetes.NewForConfigOrDie(config).CertificatesV1().CertificateSigningRequests().Create(t.Context(), &certificatesv1.CertificateSigningRequest{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: certificatesv1.CertificateSigningRequestSpec{
				Request: csr, SignerName: certificatesv1.KubeletServingSignerName,
				Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageServerAuth},
			},
		}, metav1.CreateOptions{})
		check(t, err)
	}
	vm, metal := h.worker(t, "test-general-0"), h.worker(t, "test-metal-0")
	ask("stranger", worker{name: "stranger", address: net.IPv4(192, 0, 2, 7)})
	ask("neighbour", worker{name: vm.name, address: metal.address})
	ask("invented", worker{name: vm.name, address: net.IPv4(192, 0, 2, 7)})
	ask("honest", metal)
	eventually(t, "the honest request", func() bool { return slices.Contains(approved(), "honest") })
	eventually(t, "a word on the others", func() bool {
		return strings.Contains(h.m.kubectl(t, 0, "-n", team, "get", "events", "--field-selector", "reason=CertificateNotApproved"), "is not its address")
	})
	for _, name := range []string{"stranger", "neighbour", "invented"} {
		if slices.Contains(approved(), name) {
			t.Errorf("the request %s is approved", name)
		}
	}
}
