"""Seeds and runs the libFuzzer programs of test/fuzz/."""
