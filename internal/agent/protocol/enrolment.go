package protocol

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strconv"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/signing"
)

const (
	// Namespace is the agent's, in each cluster.
	Namespace = "lemnos-agent"
	// Name is that of its Secret, its Lease and all else.
	Name = "lemnos-agent"
	// SpoolDir is where its pod has the spool.
	SpoolDir = "/spool"

	enrolmentFormat = "1"
)

// Labels are on the agent's pod, and on all else that it is given.
func Labels() map[string]string {
	return map[string]string{v1alpha1.ManagedByLabel: v1alpha1.ManagedBy, "app.kubernetes.io/name": Name}
}

// Enrolment is the content of the agent's Secret. It gives no right on the management cluster's API.
type Enrolment struct {
	// Address is the hub's, as HOST:PORT.
	Address string
	// Subject is the cluster, as documents name it.
	Subject string
	// CA, Cert and Key are PEM.
	CA, Cert, Key []byte
	Trusted       signing.Trusted
}

// Entries is the inverse of ParseEnrolment.
func (e Enrolment) Entries() map[string][]byte {
	return map[string][]byte{
		"format": []byte(enrolmentFormat), "address": []byte(e.Address), "subject": []byte(e.Subject),
		"ca.crt": e.CA, "tls.crt": e.Cert, "tls.key": e.Key,
		// It is never empty, so that losing the last key is a change like any other.
		"trusted.pem": append(e.Trusted.PEM(), '\n'),
	}
}

// ParseEnrolment reads the entries of the Secret. Its errors quote no key.
func ParseEnrolment(entries map[string][]byte) (e Enrolment, err error) {
	if format := entries["format"]; string(format) != enrolmentFormat {
		return e, fmt.Errorf("it has format %.8q, and this agent reads %s", format, enrolmentFormat)
	}
	e = Enrolment{Address: string(entries["address"]), Subject: string(entries["subject"]), CA: entries["ca.crt"], Cert: entries["tls.crt"], Key: entries["tls.key"]}
	if e.Trusted, err = signing.ParseTrusted(entries["trusted.pem"]); err != nil {
		return Enrolment{}, fmt.Errorf("trusted.pem: %w", err)
	}
	_, err = e.TLS()
	if err := errors.Join(err, CheckAddress(e.Address)); err != nil {
		return Enrolment{}, err
	}
	return e, nil
}

// Format keeps the private key out of logs.
func (e Enrolment) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "enrolment(%s)", e.Subject) }

// TLS is for dialling the hub.
func (e Enrolment) TLS() (*tls.Config, error) {
	own, err := tls.X509KeyPair(e.Cert, e.Key)
	roots := x509.NewCertPool()
	switch {
	case err != nil:
		return nil, errors.New("tls.crt and tls.key are not a certificate and its key")
	case !roots.AppendCertsFromPEM(e.CA):
		return nil, errors.New("ca.crt has no certificate")
	}
	return &tls.Config{MinVersion: tls.VersionTLS13, ServerName: ServerName, RootCAs: roots, Certificates: []tls.Certificate{own}}, nil
}

// CheckAddress refuses what an agent could not dial.
func CheckAddress(address string) error {
	host, port, _ := net.SplitHostPort(address) // A failure leaves neither.
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || host == "" {
		return fmt.Errorf("the hub's address is HOST:PORT, not %.100q", address)
	}
	return nil
}
