from softmax_engine.cli import main

main()
