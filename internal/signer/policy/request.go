package policy

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"net/netip"
	"slices"
)

// The limits of one request. A worker's is about 500 bytes, with a handful of SANs.
const (
	MaxRequestBytes = 16 << 10
	maxSANs         = 256
	minRSABits      = 2048
	maxRSABits      = 4096
)

var (
	oidOrganization     = asn1.ObjectIdentifier{2, 5, 4, 10}
	oidKeyUsage         = asn1.ObjectIdentifier{2, 5, 29, 15}
	oidBasicConstraints = asn1.ObjectIdentifier{2, 5, 29, 19}
	oidExtendedKeyUsage = asn1.ObjectIdentifier{2, 5, 29, 37}
	oidServerAuth       = asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, 1}
)

// A Request is all that is taken from a CSR.
type Request struct {
	Key        crypto.PublicKey
	CommonName string
	Names      []string
	Addresses  []netip.Addr
}

// Parse reads a PEM CSR, and refuses one that asks for more than a server certificate.
func Parse(data []byte) (Request, *Refusal) {
	if len(data) > MaxRequestBytes {
		return Request{}, Refuse(ReasonTooLarge, "the CSR has %d bytes, and the limit is %d", len(data), MaxRequestBytes)
	}
	block, _ := pem.Decode(data)
	if block == nil {
		return Request{}, Refuse(ReasonMalformed, "the CSR is not PEM")
	}
	csr, err := x509.ParseCertificateRequest(block.Bytes)
	if err != nil {
		return Request{}, Refuse(ReasonMalformed, "the PEM block is not a PKCS #10 request")
	}
	if n := len(csr.DNSNames) + len(csr.IPAddresses) + len(csr.EmailAddresses) + len(csr.URIs); n > maxSANs {
		return Request{}, Refuse(ReasonTooLarge, "the CSR has %d SANs, and the limit is %d", n, maxSANs)
	}
	// The key comes before the signature, whose cost grows with it.
	if !supported(csr.PublicKey) {
		return Request{}, Refuse(ReasonUnsupportedKey, "the key must be Ed25519, ECDSA of at least 256 bits, or RSA of %d to %d bits", minRSABits, maxRSABits)
	}
	if csr.CheckSignature() != nil {
		return Request{}, Refuse(ReasonMalformed, "the CSR is not signed by its own key")
	}
	if asked := privilege(csr); asked != "" {
		return Request{}, Refuse(ReasonPrivileged, "the CSR asks for %s, and only a worker's server certificate is issued here", asked)
	}
	request := Request{Key: csr.PublicKey, CommonName: csr.Subject.CommonName, Names: csr.DNSNames}
	for _, ip := range csr.IPAddresses {
		if address, ok := netip.AddrFromSlice(ip); ok {
			request.Addresses = append(request.Addresses, address)
		}
	}
	return request, nil
}

func supported(key crypto.PublicKey) bool {
	switch key := key.(type) {
	case ed25519.PublicKey:
		return true
	case *ecdsa.PublicKey:
		return key.Params().BitSize >= 256
	case *rsa.PublicKey:
		return key.N.BitLen() >= minRSABits && key.N.BitLen() <= maxRSABits
	}
	return false
}

// privilege names what a CSR asks for beyond server use. None of it would be
// copied, but a refusal tells the caller more than a certificate that fails later.
func privilege(csr *x509.CertificateRequest) string {
	if slices.ContainsFunc(csr.Subject.Names, func(a pkix.AttributeTypeAndValue) bool { return a.Type.Equal(oidOrganization) }) {
		return "an Organization, which Talos reads as a role"
	}
	for _, extension := range csr.Extensions {
		switch {
		case extension.Id.Equal(oidExtendedKeyUsage) && !onlyServerAuth(extension.Value):
			return "client use, or another extended key usage"
		case extension.Id.Equal(oidBasicConstraints) && !endEntity(extension.Value),
			extension.Id.Equal(oidKeyUsage) && !signsNoCertificates(extension.Value):
			return "the powers of a CA"
		}
	}
	return ""
}

func onlyServerAuth(der []byte) bool {
	var usages []asn1.ObjectIdentifier
	_, err := asn1.Unmarshal(der, &usages)
	return err == nil && !slices.ContainsFunc(usages, func(u asn1.ObjectIdentifier) bool { return !u.Equal(oidServerAuth) })
}

func endEntity(der []byte) bool {
	var constraints struct {
		CA bool `asn1:"optional"`
	}
	_, err := asn1.Unmarshal(der, &constraints)
	return err == nil && !constraints.CA
}

func signsNoCertificates(der []byte) bool {
	const keyCertSign, cRLSign = 5, 6
	var usage asn1.BitString
	_, err := asn1.Unmarshal(der, &usage)
	return err == nil && usage.At(keyCertSign) == 0 && usage.At(cRLSign) == 0
}
