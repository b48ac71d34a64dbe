from earful_services.cli.main import main

main()
