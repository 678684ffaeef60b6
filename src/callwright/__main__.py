from callwright.commands.main import main

main()
