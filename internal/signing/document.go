package signing

import (
	"crypto/sha256"
	"fmt"
	"strconv"
)

// Document is something that management tells one cluster.
type Document struct {
	Kind string `json:"kind"`
	// Subject is the cluster that it is for.
	Subject string `json:"subject"`
	// Sequence is higher than that of every earlier document of its kind and subject.
	Sequence  int64     `json:"sequence"`
	Payload   []byte    `json:"payload"`
	Signature Signature `json:"signature"`
}

// Statement covers all but the signature. Its kind is one that no object can have.
func (d Document) Statement() Statement {
	return Statement{Kind: "document/" + d.Kind, Name: d.Subject, Version: strconv.FormatInt(d.Sequence, 10), Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(d.Payload))}
}
