// Sends agent runs through the Go SDK's OTLP/gRPC exporter, which OTEL_* variables configure.
//
//	go_sender RUNS OUTPUT_BYTES
//
// Prints each run's trace id, and exits with status 1 if an export failed.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func step(kind, input, output string) trace.SpanStartOption {
	return trace.WithAttributes(
		attribute.String("openinference.span.kind", kind),
		attribute.String("input.value", input),
		attribute.String("output.value", output))
}

func main() {
	runs, outputBytes := must(strconv.Atoi(os.Args[1])), must(strconv.Atoi(os.Args[2]))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Fatal(err) }))
	ctx := context.Background()
	provider := sdk.NewTracerProvider(sdk.WithBatcher(must(otlptracegrpc.New(ctx)), sdk.WithBlocking()))
	tracer := provider.Tracer("go_sender")
	for range runs {
		inRun, root := tracer.Start(ctx, "agent", step("AGENT", "Which river?", "The Seine"))
		_, tool := tracer.Start(inRun, "search", step("TOOL", "{}", strings.Repeat("x", outputBytes)))
		tool.End()
		root.End()
		fmt.Println(root.SpanContext().TraceID())
	}
	if err := provider.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}
}
