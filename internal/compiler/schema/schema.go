// Package schema holds the JSON Schema of the cluster file, for editors.
//
// The program in gen derives it from the API types, through "make generate". It
// checks the shape of a file: only the loader knows whether the file is right.
package schema

import _ "embed"

// FileName is what the schema is called beside a cluster file.
const FileName = "cluster.schema.json"

// JSON is the schema, in draft 7.
//
//go:embed cluster.schema.json
var JSON string
