// Server mounts a verifying pull-through mirror at /providers/ in a server that has
// routes of its own. The real tools speak only HTTPS to a mirror.
//
//	server cert.pem key.pem
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/tfdeps/tfdeps"
	"github.com/tfdeps/tfdeps/mirror"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: server CERT KEY")
	}
	log.Fatal(serve(context.Background(), os.Args[1], os.Args[2]))
}

func serve(ctx context.Context, cert, key string) error {
	client, err := tfdeps.New(tfdeps.Options{})
	if err != nil {
		return err
	}
	providers, err := client.MirrorHandler(ctx, mirror.HandlerOptions{})
	if err != nil {
		return err
	}
	defer providers.Close()
	// There is no WriteTimeout, since an archive's first reply waits for its download.
	server := http.Server{Addr: "127.0.0.1:8443", Handler: routes(providers), ReadHeaderTimeout: 10 * time.Second}
	return server.ListenAndServeTLS(cert, key)
}

func routes(providers http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "Platform home") })
	mux.Handle("/providers/", http.StripPrefix("/providers", providers))
	return mux
}
