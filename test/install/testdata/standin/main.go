// Command standin answers the manager's probes, where its Deployment says to.
package main

import (
	"log"
	"net/http"
	"os"
)

func main() {
	for _, path := range []string{"/healthz", "/readyz"} {
		http.HandleFunc(path, func(http.ResponseWriter, *http.Request) {})
	}
	log.Fatal(http.ListenAndServe(os.Getenv("LEMNOS_HEALTH_PROBE_BIND_ADDRESS"), nil))
}
