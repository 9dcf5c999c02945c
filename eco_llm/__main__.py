from eco_llm.cli import main

main()
