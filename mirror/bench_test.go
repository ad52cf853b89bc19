package mirror_test

import (
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing"

	"github.com/tfdeps/tfdeps/mirror"
	"github.com/tfdeps/tfdeps/registry/registrytest"
)

// BenchmarkWarmArchive serves a 4 MiB archive to 200 clients, beside [http.FileServer].
func BenchmarkWarmArchive(b *testing.B) {
	content := make([]byte, 4<<20)
	must(rand.NewChaCha8([32]byte{}).Read(content))
	reg, dir := registrytest.Start(b, registrytest.Options{}), b.TempDir()
	pkg := reg.MustPublish(registrytest.Release{
		Addr: widget, Version: "1.0.0", Archives: map[string]registrytest.Archive{linux: {Zip: zipOf(string(content))}},
	}).Packages[linux]
	h := handlerOf(b, mirror.HandlerOptions{Dir: dir, Source: sourceOf(reg, nil)})
	wantArchive(b, h, pkg)

	for name, h := range map[string]http.Handler{"Handler": h, "FileServer": http.FileServer(http.Dir(dir))} {
		server := httptest.NewServer(h)
		server.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = 200
		b.Run(name, func(b *testing.B) {
			b.SetBytes(pkg.Size)
			b.SetParallelism(max(200/runtime.GOMAXPROCS(0), 1))
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					reply, err := server.Client().Get(server.URL + "/" + place(pkg.Ref))
					if err != nil {
						b.Error(err)
						return
					}
					n, err := io.Copy(io.Discard, reply.Body)
					if reply.Body.Close() != nil || err != nil || n != pkg.Size {
						b.Errorf("%d bytes, %v", n, err)
					}
				}
			})
		})
		server.Close()
	}
}
