// Package dir defines the directory that the signer works from: the names of its
// files, the format of its grants, and how its certificates are made.
//
// No error from this package quotes the contents of a file, so all are safe to
// log and to put in a status.
package dir

// The files of the directory. All but Grants hold PEM.
const (
	// CACert and CAKey are the Talos CA that issues certificates.
	CACert = "ca.crt"
	CAKey  = "ca.key"
	// AcceptedCAs is optional. It holds more CAs whose clients workers accept.
	AcceptedCAs = "accepted.crt"
	// Cert and Key are what the signer presents to workers.
	Cert = "tls.crt"
	Key  = "tls.key"
	// Grants holds a GrantFile.
	Grants = "grants.yaml"
)
