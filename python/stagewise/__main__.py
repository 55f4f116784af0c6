from stagewise._cli import main

main()
