// Publishes, delivers and acknowledges messages through a JetStream work queue on file storage,
// and prints how many went all the way each second.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

var (
	port       = flag.Int("port", 0, "of the server, on 127.0.0.1")
	textPath   = flag.String("text", "", "file that messages are cut from")
	size       = flag.Int("bytes", 1000, "of a message")
	publishers = flag.Int("publishers", 64, "at once")
	backlog    = flag.Int("backlog", 4096, "messages published and not yet delivered, at most")
	duration   = flag.Duration("for", 2*time.Second, "how long to publish")
	noWait     = flag.Bool("no-wait", false, "publish without waiting for each confirmation")
	lazy       = flag.Bool("lazy", false, "let the server confirm before it writes (persist_mode: async)")
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func connect() jetstream.JetStream {
	connection := must(nats.Connect(fmt.Sprintf("nats://127.0.0.1:%d", *port)))
	return must(jetstream.New(connection, jetstream.WithPublishAsyncMaxPending(2**backlog),
		jetstream.WithPublishAsyncErrHandler(func(_ jetstream.JetStream, _ *nats.Msg, err error) {
			log.Fatal(err)
		})))
}

func main() {
	flag.Parse()
	text := must(os.ReadFile(*textPath))
	ctx := context.Background()
	sending, receiving := connect(), connect()
	config := jetstream.StreamConfig{Name: "BENCH", Subjects: []string{"bench"},
		Retention: jetstream.WorkQueuePolicy, Storage: jetstream.FileStorage}
	if *lazy {
		config.PersistMode = jetstream.AsyncPersistMode
	}
	stream := must(receiving.CreateStream(ctx, config))
	consumer := must(stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: "bench", AckPolicy: jetstream.AckExplicitPolicy, MaxAckPending: -1}))

	undelivered := make(chan struct{}, *backlog)
	var delivered atomic.Int64
	must(consumer.Consume(func(message jetstream.Msg) {
		must(0, message.Ack())
		delivered.Add(1)
		<-undelivered
	}, jetstream.PullMaxMessages(*backlog)))

	start := time.Now()
	var group sync.WaitGroup
	for seed := range *publishers {
		group.Go(func() {
			random := rand.New(rand.NewSource(int64(seed)))
			for time.Since(start) < *duration {
				undelivered <- struct{}{}
				body := text[random.Intn(len(text)-*size):][:*size]
				if *noWait {
					must(sending.PublishAsync("bench", body))
				} else {
					must(sending.Publish(ctx, "bench", body))
				}
			}
		})
	}
	group.Wait()
	for len(undelivered) > 0 || must(stream.Info(ctx)).State.Msgs > 0 {
		time.Sleep(time.Millisecond)
	}
	fmt.Println(float64(delivered.Load()) / time.Since(start).Seconds())
}
